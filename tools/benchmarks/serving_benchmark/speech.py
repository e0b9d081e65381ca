"""Distinct speech models within a budget: whole requests, and streams in real time."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
from figures import run, table

from serving_benchmark.bench import Bench
from serving_benchmark.client import Client, Floats, infer_binary, is_close

CHUNK_FRAMES = 16
CHUNK_SECONDS = 0.32
MOST_STREAMS = 256


class Speech:
    """The workload with another bias in its last layer for each model, so that each answer follows from Keras's."""

    def __init__(self, bench: Bench, folder: Path) -> None:
        workload = bench.options.workloads / "speech"
        self.x = np.load(workload / "input_0.npy")
        keras = np.load(workload / "output_0.npy").astype("f8")
        self.expected: list[Floats] = []
        source = Path(shutil.copy(workload / "model.h5", bench.scratch))
        with h5py.File(source) as file:
            last = file["model_weights"][file["model_weights"].attrs["layer_names"][-1]]
            key, bias = last[last.attrs["weight_names"][1]].name, last[last.attrs["weight_names"][1]][...]
        for number in range(bench.options.speech_models):
            shift = np.random.default_rng(number).normal(size=bias.shape)
            with h5py.File(source, "r+") as file:
                file[key][...] = bias + shift
            self.input = bench.convert(source, folder / f"{number}.wmap")
            run(bench.options.weightmap, "cache", "evict", folder / f"{number}.wmap")
            scaled = keras * np.exp(shift)
            self.expected.append((scaled / scaled.sum(axis=-1, keepdims=True)).astype("f4"))
        self.mib = (folder / "0.wmap").stat().st_size / 2**20

    def recording(self, chunks: int) -> Floats:
        """It starts with the input that Keras answered."""
        frames = np.random.default_rng(0).permutation(np.tile(self.x[0], (chunks, 1)))
        frames[:CHUNK_FRAMES] = self.x[0]
        return np.asarray(frames[None], "f4")


def whole_requests(bench: Bench, speech: Speech, port: int) -> tuple[list[float], list[float], float]:
    """The ms of hits and of misses, and the most MiB charged. Each model is asked, and then some more than others."""
    count = len(speech.expected)
    popularity = 1 / np.arange(1, count + 1)
    later = np.random.default_rng(0).choice(count, bench.options.speech_requests, p=popularity / popularity.sum())
    hits: list[float] = []
    misses: list[float] = []
    charged = 0.0
    with Client(port) as client:
        for number in [*range(count), *later]:
            request = infer_binary(str(number), speech.input, speech.x)
            before = client.metric("misses_total")
            start = time.perf_counter()
            reply = client.ask(request)
            ms = (time.perf_counter() - start) * 1e3
            (misses if client.metric("misses_total") > before else hits).append(ms)
            bench.expect(is_close(reply.output(), speech.expected[number]), f"speech model {number} answers wrongly")
            charged = max(charged, (client.metric("model_bytes") + client.metric("scratch_bytes")) / 2**20)
    return hits, misses, charged


def stream_delays(bench: Bench, speech: Speech, port: int, x: Floats, wholes: list[Floats], count: int) -> list[float]:
    """For each chunk of `count` streams, the ms from when it was recorded to its answer."""
    chunks = np.split(x, x.shape[1] // CHUNK_FRAMES, axis=1)
    start = time.perf_counter() + 0.1

    def stream(number: int) -> list[float]:
        model, delays, parts = number % len(wholes), [], []
        with Client(port) as client:
            for step, chunk in enumerate(chunks):
                flags = {"sequence_start": step == 0, "sequence_end": step == len(chunks) - 1}
                request = infer_binary(str(model), speech.input, chunk, sequence_id=number + 1, **flags)
                recorded = start + (step + number / count) * CHUNK_SECONDS
                time.sleep(max(recorded - time.perf_counter(), 0))
                parts.append(client.ask(request).output())
                delays.append((time.perf_counter() - recorded) * 1e3)
        bench.expect(is_close(np.concatenate(parts, axis=1), wholes[model]), "a stream differs from its recording")
        return delays

    with ThreadPoolExecutor(count) as pool:
        return [delay for delays in pool.map(stream, range(count)) for delay in delays]


def most_streams(bench: Bench, speech: Speech, port: int) -> tuple[int, int, list[float]]:
    """The most streams whose p99 stays within a chunk's length, the models that they share, and their delays."""
    x = speech.recording(max(round(bench.options.stream_seconds / CHUNK_SECONDS), 2))
    models = min(max(int(0.9 * bench.options.speech_budget_mib / speech.mib), 1), len(speech.expected))
    with Client(port) as client:
        at_once = {"sequence_id": 1, "sequence_start": True, "sequence_end": True}
        wholes = [client.ask(infer_binary(str(n), speech.input, x, **at_once)).output() for n in range(models)]
    for whole, keras in zip(wholes, speech.expected, strict=False):
        bench.expect(is_close(whole[:, :CHUNK_FRAMES], keras), "a recording's start differs from Keras's answer")

    held, too_many, best = 0, MOST_STREAMS + 1, []
    while too_many - held > 1:
        count = min(max(2 * held, 4), (held + too_many) // 2)
        delays = stream_delays(bench, speech, port, x, wholes, count)
        if np.percentile(delays, 99) <= CHUNK_SECONDS * 1e3:
            held, best = count, delays
        else:
            too_many = count
    return held, min(models, held), best


def measure(bench: Bench) -> str:
    folder = bench.folder("speech")
    speech = Speech(bench, folder)
    budget = bench.options.speech_budget_mib
    with bench.serve(folder, f"--budget={budget}MiB") as server:
        hits, misses, charged = whole_requests(bench, speech, server.port)
        peak = server.mib("VmHWM")
        streams, models, delays = most_streams(bench, speech, server.port)
    bench.expect(charged <= budget, "the speech models pass their budget")

    rows = {
        "a hit": hits,
        "a miss, read from the disk": misses,
        f"a chunk of 320 ms, with {streams} streams on {models} models: the most that keep up": delays,
    }
    what = f"{len(speech.expected)} speech models of {speech.mib:.0f} MiB, in a budget of {budget:,} MiB"
    cells = [
        [name, f"{len(times):,}", *(f"{ms:.0f}" for ms in np.percentile(times, [50, 99]))]
        for name, times in rows.items()
        if times
    ]
    summary = f"\nOver the hits and misses, the server's resident memory reached {peak:,.0f} MiB.\n"
    return table([what, "requests", "p50, ms", "p99, ms"], cells) + summary
