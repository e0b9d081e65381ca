"""Starting with many small models, and asking each once."""

import shutil
import statistics
import time
from pathlib import Path

import numpy as np
from figures import table

from serving_benchmark.bench import ROOT, Bench
from serving_benchmark.client import Client, get, infer_json, is_close, post

STARTS = 15


def ms_until_ready(bench: Bench, folder: Path) -> float:
    start = time.perf_counter()
    with bench.serve(folder) as server, Client(server.port) as client:
        bench.expect(client.ask(get("/v2/health/ready")).status == 200, "the server is not ready")
        return (time.perf_counter() - start) * 1e3


def measure(bench: Bench) -> str:
    count = bench.options.models
    demo = ROOT / "tools/demo_model"
    one, many = bench.folder("one"), bench.folder("many")
    name = bench.convert(demo / "digits.h5", one / "0.wmap")
    for number in range(count):
        shutil.copy(one / "0.wmap", many / f"{number}.wmap")
    starts = [[ms_until_ready(bench, folder) for folder in (one, many)] for _ in range(STARTS)]
    alone, among_many = np.median(starts, axis=0)

    body = infer_json(name, np.load(demo / "examples.npy")[:1])
    keras = np.load(demo / "keras_outputs.npy")[:1]
    times: list[list[float]] = [[], [], []]  # Of each model's first, second and third request.
    with bench.serve(many) as server, Client(server.port) as client:
        for number in range(count):
            request = post(f"/v2/models/{number}/infer", body)
            replies = []
            for sample in times:
                start = time.perf_counter()
                replies.append(client.ask(request))
                sample.append((time.perf_counter() - start) * 1e6)
            bench.expect(all(is_close(reply.output(), keras) for reply in replies), "a small model's answer is wrong")
        private = server.private_mib()
        metrics_kib = len(client.ask(get("/metrics")).body) / 1024
    first, later = statistics.median(times[0]), statistics.median(times[2])

    bench.expect(among_many <= 2 * alone, "many models more than double the time to start")
    bench.expect(private < 256, "many models take 256 MiB of private memory or more")
    bench.expect(first <= 5 * later, "a first request takes more than 5 times as long as a later one")
    return table(
        [f"{count:,} copies of a classifier of {(one / '0.wmap').stat().st_size / 1024:.0f} KiB", "measured"],
        [
            ["from the start until ready, with one model", f"{alone:.1f} ms"],
            ["from the start until ready, with all", f"{among_many:.1f} ms"],
            ["a model's first request, with its file cached; median", f"{first:.0f} µs"],
            ["its third request; median", f"{later:.0f} µs"],
            ["private memory after requests to all", f"{private:.0f} MiB"],
            ["the metrics then", f"{metrics_kib:.0f} KiB"],
        ],
    )
