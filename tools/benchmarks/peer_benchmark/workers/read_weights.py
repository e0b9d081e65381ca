"""One sample: opens a file of weights, then has NumPy read every value."""

import json
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

from peer_benchmark.workers.keras_files import weight_datasets
from peer_benchmark.workers.predict import private_bytes

Open = Callable[[str], Callable[[], Iterable[Any]]]


def weightmap() -> Open:
    import weightmap

    return lambda path: weightmap.load(path).values


def safetensors() -> Open:
    from safetensors import safe_open

    def open_file(path: str) -> Callable[[], Iterable[Any]]:
        file: Any = safe_open(path, "numpy")
        return lambda: map(file.get_tensor, file.keys())

    return open_file


def h5py() -> Open:
    import h5py

    def open_file(path: str) -> Callable[[], Iterable[Any]]:
        file = h5py.File(path)
        return lambda: (dataset[()] for dataset in weight_datasets(file).values())

    return open_file


def main(job: dict[str, Any]) -> dict[str, float]:
    open_file = {"weightmap": weightmap, "safetensors": safetensors, "h5py": h5py}[job["contender"]]()
    before = private_bytes()
    start = time.perf_counter()
    tensors = open_file(job["models"][0])
    opened = time.perf_counter()
    arrays = list(tensors())
    for array in arrays:
        array.max()
    return {
        "load_ms": 1000 * (opened - start),
        "all_weights_ms": 1000 * (time.perf_counter() - start),
        "private_bytes": private_bytes() - before,
    }


if __name__ == "__main__":
    print(json.dumps(main(json.loads(sys.argv[1]))))
