"""Mixed load: replacements, evictions, streams, bad requests, and every other period twice the server's capacity."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from figures import table

from serving_benchmark.bench import ROOT, Bench
from serving_benchmark.client import Client, Floats, Reply, get, infer_binary, is_close, post

MODELS = 20
MODELS_IN_BUDGET = 16  # Their predictors need room too, so fewer stay.
HEAVY_CLIENTS = 48
QUEUE = 16
PERIOD_SECONDS = 30
BAD_REQUESTS = [
    post("/v1/models/0:predict", b'{"instances": [[1, 2], [3]]}'),
    post("/v1/models/1:predict", b"[" * 100_000),
    post("/v2/models/2/infer", b"\x1f\x8b noise", "Content-Encoding: gzip\r\n"),
    post("/v2/models/absent/infer", b"{}"),
    get("/v2/models/..%2F0"),
    get("/" + "a" * 50_000),
    b"POST /v2 HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n",
]


class Soak:
    def __init__(self, bench: Bench, folder: Path) -> None:
        self.folder = folder
        workload = bench.options.workloads / "ensemble"
        self.x = np.load(workload / "input_0.npy")
        self.keras = [np.load(workload / f"output_{number + 1:02}.npy") for number in range(MODELS)]
        names = [bench.convert(workload / f"model_{n + 1:02}.h5", folder / f"{n}.wmap") for n in range(MODELS)]
        (self.input,) = set(names)
        self.contents = [(folder / f"{number}.wmap").read_bytes() for number in range(MODELS)]
        (folder / "changing.wmap").write_bytes(self.contents[0])
        self.gru_input = bench.convert(ROOT / "tests/fixtures/tools/gru.h5", folder / "gru.wmap")
        self.recurrent = dict(np.load(ROOT / "tests/fixtures/tools/recurrent.npz"))
        self.port = 0
        self.rows = 2048
        self.heavy_rate = 0.0  # Requests a second, from all heavy clients together; 0 is as fast as they can.
        self.counts: Counter[str] = Counter()
        self.lock = threading.Lock()
        self.done = threading.Event()

    def count(self, what: str) -> None:
        with self.lock:
            self.counts[what] += 1

    def check(self, reply: Reply, *allowed: Floats) -> bool:
        """Returns whether it was answered. Overload may refuse any request."""
        self.count(str(reply.status))
        if reply.status != 503 and not (reply.status == 200 and any(is_close(reply.output(), y) for y in allowed)):
            self.count("wrong")
        return reply.status == 200

    def heavy(self, client: Client) -> None:
        number = random.randrange(MODELS)
        start = time.monotonic()
        reply = client.ask(infer_binary(str(number), self.input, np.tile(self.x, (self.rows, 1))))
        self.count("offered")
        if self.check(reply, np.tile(self.keras[number], (self.rows, 1))):
            self.count("served")
        if self.heavy_rate:
            self.done.wait(HEAVY_CLIENTS / self.heavy_rate * random.uniform(0.5, 1.5) - (time.monotonic() - start))

    def changing(self, client: Client) -> None:
        self.check(client.ask(infer_binary("changing", self.input, self.x)), *self.keras[:2])
        self.done.wait(0.005)

    def stream(self, client: Client) -> None:
        sequence = random.getrandbits(63) + 1
        for step in range(random.randint(1, 6)):  # Most are abandoned, and must expire.
            x, y = (self.recurrent[name][:, step : step + 1] for name in ("x", "whole"))
            flags = {"sequence_id": sequence, "sequence_start": step == 0, "sequence_end": step == 5}
            while not self.check(client.ask(infer_binary("gru", self.gru_input, x, **flags)), y):
                if self.done.wait(0.01):
                    return
        self.done.wait(0.02)

    def misbehave(self, _: Client) -> None:
        with Client(self.port) as client:
            status = client.ask(random.choice(BAD_REQUESTS)).status
        self.count(str(status))
        if not (400 <= status < 500 or status == 503):
            self.count("wrong")
        with Client(self.port) as client:  # It leaves during or after its request.
            request = infer_binary("3", self.input, np.tile(self.x, (100, 1)))
            client.socket.sendall(request[: random.choice([len(request), random.randrange(len(request))])])
        self.done.wait(0.02)

    def replace(self, _: Client) -> None:
        content, path, hidden = random.choice(self.contents[:2]), self.folder / "changing.wmap", self.folder / ".next"
        way = random.choice(["rename", "rename", "damage", "overwrite"])
        if way == "overwrite":
            path.write_bytes(content)
        else:
            hidden.write_bytes(content[:-4000] + b"\x42" * 4000 if way == "damage" else content)
            hidden.replace(path)
        self.done.wait(0.1)

    def repeat(self, step: Callable[[Client], None]) -> None:
        try:
            with Client(self.port) as client:
                while not self.done.is_set():
                    step(client)
        finally:
            self.done.set()  # So that one client's failure ends the run.

    def capacity(self, seconds: float) -> float:
        with ThreadPoolExecutor(QUEUE // 2) as pool:
            clients = [pool.submit(self.repeat, self.heavy) for _ in range(QUEUE // 2)]
            self.done.wait(seconds)
            served = self.counts["served"]
            self.done.set()
        for client in clients:
            client.result()
        self.done.clear()
        return served / seconds


def measure(bench: Bench) -> str:
    soak = Soak(bench, bench.folder("soak"))
    seconds = bench.options.soak_seconds
    flags = [f"--budget={MODELS_IN_BUDGET * len(soak.contents[0])}", f"--max-queue={QUEUE}", "--stream-timeout=20"]
    steps = [soak.heavy] * HEAVY_CLIENTS + [soak.changing, soak.stream] * 2 + [soak.misbehave, soak.replace]
    periods = 2 * max(round(seconds / PERIOD_SECONDS / 2), 1)
    memory, descriptors, overload = [], [], 0
    with bench.serve(soak.folder, *flags) as server, ThreadPoolExecutor(len(steps)) as pool:
        soak.port = server.port
        if bench.options.server:
            soak.rows = 8  # A sanitizer's build computes a hundred times more slowly.
        capacity = soak.capacity(min(seconds / 5, 10))
        soak.heavy_rate = capacity / 2
        clients = [pool.submit(soak.repeat, step) for step in steps]
        try:
            for period in range(periods):
                soak.heavy_rate = capacity * (2 if period % 2 else 0.5)
                before = soak.counts["offered"]
                for _ in range(5):
                    soak.done.wait(seconds / periods / 5)
                    memory.append(server.private_mib())
                    descriptors.append(server.descriptors())
                overload += (soak.counts["offered"] - before) * (period % 2)
        finally:
            soak.done.set()
        for future in clients:
            future.result()
        with Client(server.port) as client:
            events = [client.metric(f"{name}_total") for name in ("evictions", "replacements", "rejected_replacements")]

    # The first fifth warms up.
    (early_mib, late_mib), (early_files, late_files) = (
        np.median(np.reshape(samples, (5, -1)), axis=1)[[1, -1]] for samples in (memory, descriptors)
    )
    counts = soak.counts
    bench.expect(counts["wrong"] == counts["500"] == 0, "the mixed load met wrong answers or statuses")
    bench.expect(late_mib <= 1.2 * early_mib + 8 or bool(bench.options.server), "memory grows under the mixed load")
    bench.expect(late_files <= early_files + 2, "descriptors grow under the mixed load")
    bench.expect(min(events) > 0 and counts["503"] > 0, "the mixed load lacked evictions, replacements or overload")
    bad = sum(count for status, count in counts.items() if status.startswith("4"))
    return table(
        [f"{seconds:.0f} s of mixed load", "measured"],
        [
            [f"capacity, in requests of {soak.rows:,} examples", f"{capacity:,.0f}/s"],
            ["offered for half of the time", f"{overload / (seconds / 2):,.0f}/s"],
            ["answered; refused as bad; refused with 503", f"{counts['200']:,}; {bad:,}; {counts['503']:,}"],
            ["wrong answers; 500s", f"{counts['wrong']}; {counts['500']}"],
            ["evictions; replacements; rejected replacements", "; ".join(f"{count:,.0f}" for count in events)],
            ["private memory in the second fifth, and in the last", f"{early_mib:.0f} MiB, {late_mib:.0f} MiB"],
            ["descriptors, likewise", f"{early_files:.0f}, {late_files:.0f}"],
        ],
    )
