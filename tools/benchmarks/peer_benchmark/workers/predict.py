"""One sample: loads a workload's models, predicts once and, if asked, goes on predicting."""

import gc
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from peer_benchmark.workers.runtimes import RUNTIMES

WARM_UP_SECONDS = 0.1
STEADY_SECONDS = 0.3
ENOUGH_SECONDS = 1.0  # A run this long is steady by itself.
FEWEST_RUNS = 5


def private_bytes() -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("RssAnon:"))


def arrays(folder: Path, stem: str, batch: int) -> list[Any]:
    return [np.repeat(np.load(path), batch, axis=0) for path in sorted(folder.glob(f"{stem}_*.npy"))]


def error_of(outputs: list[Any], expected: list[Any]) -> float:
    """The largest difference from Keras, as a part of the largest output."""
    found, wanted = np.stack(outputs), np.stack(expected)
    if found.shape != wanted.shape or not np.isfinite(found).all():
        raise ValueError(f"expected finite outputs of shape {wanted.shape}, found {found.shape}")
    return float(np.abs(found - wanted).max() / np.abs(wanted).max())


def repeat(run: Callable[[], list[Any]], seconds: float, fewest: int) -> tuple[list[float], list[Any]]:
    times: list[float] = []
    spent = 0.0
    while True:
        start = time.perf_counter()
        outputs = run()
        times.append(time.perf_counter() - start)
        spent += times[-1]
        if spent >= ENOUGH_SECONDS or (spent >= seconds and len(times) >= fewest):
            return times, outputs


def main(job: dict[str, Any]) -> dict[str, float]:
    inputs = arrays(Path(job["workload"]), "input", job["batch"])
    expected = arrays(Path(job["workload"]), "output", job["batch"])
    paths = [Path(path) for path in job["models"]]
    load = RUNTIMES[job["contender"]](job)
    gc.collect()
    gc.freeze()  # Otherwise a collection of all that the imports made could fall into the timing.

    before = private_bytes()
    start = time.perf_counter()
    models = [load(path) for path in paths]
    loaded = time.perf_counter()
    outputs = [predict(inputs) for predict in models]
    predicted = time.perf_counter()
    result = {
        "load_ms": 1000 * (loaded - start),
        "first_ms": 1000 * (predicted - start),
        "private_bytes": private_bytes() - before,
        "error": error_of(outputs, expected),
    }
    if job["steady"]:

        def run() -> list[Any]:
            return [predict(inputs) for predict in models]

        if job["batch"] == 1:
            repeat(run, WARM_UP_SECONDS, 1)
        times, outputs = repeat(run, STEADY_SECONDS, FEWEST_RUNS)
        result["steady_ms"] = 1000 * statistics.median(times)
        result["error"] = max(result["error"], error_of(outputs, expected))
    return result


if __name__ == "__main__":
    print(json.dumps(main(json.loads(sys.argv[1]))))
