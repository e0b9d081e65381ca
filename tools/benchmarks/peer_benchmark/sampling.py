"""Taking the samples: each in a fresh process, the contenders in turn, round after round."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peer_benchmark import machine
from peer_benchmark.catalog import FIRST_FIVE, LARGE_BATCH, Contender, Workload
from peer_benchmark.environment import Environment, WorkerError, say
from peer_benchmark.models import Converted, ModelStore
from peer_benchmark.results import Results

# The part of the rounds in which a measure is taken. A steady sample is itself the median of many runs.
SHARE_OF_ROUNDS = {"cold": 0.6, "warm": 1.0, "steady": 0.6, "batch": 0.2, "weights": 0.6}
SHARE_OF_SLOW_CONTENDERS = 0.2


@dataclass(frozen=True)
class Plan:
    workloads: list[Workload]
    contenders: list[Contender]
    measures: list[str]
    threads: list[int]
    rounds: int


@dataclass(frozen=True)
class Sample:
    workload: Workload
    contender: Contender
    measure: str
    threads: int
    also_steady: bool = False  # A warm sample goes on to be a steady one, which saves a process.

    @property
    def batch(self) -> int:
        return LARGE_BATCH if self.measure == "batch" else 1


def takes_part(contender: Contender, workload: Workload, measure: str) -> bool:
    if measure == "weights":
        return contender.reads_weights and workload.compares_weights
    if measure == "batch" and not (workload.in_batches and contender.in_batches and contender.weights == "float32"):
        return False
    is_wanted = not contender.only_on or workload.name in contender.only_on
    return contender.predicts and workload.predicts and is_wanted


def samples_of(plan: Plan, round_number: int) -> Iterator[Sample]:
    """Cold comes first, so that each contender is warm from its own way of reading."""

    def is_due(contender: Contender, measure: str) -> bool:
        share = SHARE_OF_SLOW_CONTENDERS if contender.is_slow else SHARE_OF_ROUNDS[measure]
        return measure in plan.measures and round_number < math.ceil(share * plan.rounds)

    first = round_number % len(plan.contenders)
    in_turn = plan.contenders[first:] + plan.contenders[:first]
    for workload in plan.workloads:
        for measure in SHARE_OF_ROUNDS:
            for threads in {"cold": [max(plan.threads)], "weights": [1]}.get(measure, plan.threads):
                for contender in in_turn:
                    if not takes_part(contender, workload, measure) or not is_due(contender, measure):
                        continue
                    if measure != "steady" or not is_due(contender, "warm"):
                        also_steady = measure == "warm" and is_due(contender, "steady")
                        yield Sample(workload, contender, measure, threads, also_steady)


def bytes_read() -> int:
    """From storage, by this process and the children that it has waited for."""
    lines = Path("/proc/self/io").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("read_bytes:"))


def evict(files: list[Path]) -> None:
    for path in files:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class Sampler:
    def __init__(self, environment: Environment, store: ModelStore, results: Results) -> None:
        self._environment = environment
        self._store = store
        self._results = results
        self._unconvertible: set[tuple[Workload, Contender, int]] = set()
        self._used: set[Path] = set()

    def convert(self, plan: Plan) -> None:
        """All of it before the first sample, so that no conversion disturbs one."""
        wanted = dict.fromkeys((each.workload, each.contender, each.batch) for each in samples_of(plan, 0))
        for workload, contender, batch in wanted:
            conversion = Sample(workload, contender, "convert", 0)
            try:
                converted = self._store.converted(workload, contender.format, batch)
            except WorkerError as error:
                self._unconvertible.add((workload, contender, batch))
                self._record(conversion, failure=str(error))
                continue
            if contender.format and batch == 1:
                cost = {"ms": 1000 * converted.seconds, "peak_bytes": converted.peak_bytes}
                self._record(conversion, figures=cost | {"file_bytes": converted.size})

    def measure_rooflines(self, plan: Plan, folder: Path) -> None:
        program = machine.build_peak_program(folder)
        for workload in plan.workloads:
            for threads in plan.threads if workload.group == FIRST_FIVE else []:
                roofline = machine.roofline_of(self._store.work_of(workload), program, threads)
                row = {"workload": workload.name, "contender": "machine", "measure": "roofline", "threads": threads}
                self._results.samples.append(row | {"figures": roofline})

    def take(self, sample: Sample) -> None:
        if (sample.workload, sample.contender, sample.batch) in self._unconvertible:
            return
        converted = self._store.converted(sample.workload, sample.contender.format, sample.batch)
        try:
            figures = self._run_cold(sample, converted) if sample.measure == "cold" else self._run(sample, converted)
        except WorkerError as error:
            self._record(sample, failure=str(error))
            return
        if sample.also_steady:
            steady = Sample(sample.workload, sample.contender, "steady", sample.threads)
            self._record(steady, figures={"steady_ms": figures.pop("steady_ms")})
        self._record(sample, figures=figures)

    def _run_cold(self, sample: Sample, converted: Converted) -> dict[str, Any]:
        evict(converted.plain_files)
        before = bytes_read()
        figures = self._run(sample, converted)
        # A contender may well skip most of its files, such as the optimizer's state or rows of an embedding.
        if bytes_read() - before < converted.size / 20:
            raise WorkerError("the files were not read from a disk; they are on tmpfs, or mapped by another process")
        return figures

    def _run(self, sample: Sample, converted: Converted) -> dict[str, Any]:
        job = {
            "contender": sample.contender.name,
            "workload": self._store.workloads / sample.workload.name,
            "models": converted.models,
            "threads": sample.threads,
            "batch": sample.batch,
            "steady": sample.also_steady or sample.measure in ("steady", "batch"),
            "recurrent": sample.workload.is_recurrent,
            "paging": self._results.paging["cold" if sample.measure == "cold" else "warm"],
        }
        worker = "read_weights" if sample.measure == "weights" else "predict"
        if sample.measure in ("warm", "weights") and converted.files[0] not in self._used:
            self._environment.run_worker(worker, job | {"steady": False})  # Brings the files into the page cache.
        self._used.add(converted.files[0])
        return self._environment.run_worker(worker, job)

    def _record(self, sample: Sample, **outcome: Any) -> None:
        row = {"workload": sample.workload.name, "contender": sample.contender.name}
        self._results.samples.append(row | {"measure": sample.measure, "threads": sample.threads} | outcome)
        if "failure" in outcome:
            say(f"{sample.contender.name} failed on {sample.workload.name} ({sample.measure}): {outcome['failure']}")
