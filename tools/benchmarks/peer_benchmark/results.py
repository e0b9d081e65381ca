"""The samples of a run, and the figures and ratios that follow from them."""

import statistics
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from figures import TOLERANCE

from peer_benchmark.catalog import CONTENDERS, WORKLOADS


class Column(NamedTuple):
    """One figure of one kind of sample."""

    measure: str
    threads: int
    figure: str


@dataclass
class Results:
    machine: str
    versions: dict[str, str]
    paging: dict[str, str]
    # Each row has workload, contender, measure and threads; then figures by name, or why it failed.
    samples: list[dict[str, Any]] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Comparison:
    ours: float | None
    best_peer: str | None
    best: float | None

    @property
    def ratio(self) -> float | None:
        return self.ours / self.best if self.ours is not None and self.best else None


class Figures:
    def __init__(self, results: Results) -> None:
        self._values: dict[tuple[str, str, Column], list[float]] = defaultdict(list)
        self._errors: dict[tuple[str, str], float] = {}
        for sample in results.samples:
            who = sample["workload"], sample["contender"]
            for figure, value in sample.get("figures", {}).items():
                self._values[(*who, Column(sample["measure"], sample["threads"], figure))].append(value)
                if figure == "error":
                    self._errors[who] = max(value, self._errors.get(who, 0))

    def best(self, workload: str, contender: str, column: Column) -> float | None:
        """The least sample. Noise only ever adds time, as when the system has dropped cached pages meanwhile."""
        return min(self._values.get((workload, contender, column), []), default=None)

    def spread(self, workload: str, contender: str, column: Column) -> float | None:
        """From the fastest sample to the slowest, as a part of the median."""
        values = self._values.get((workload, contender, column), [])
        return (max(values) - min(values)) / statistics.median(values) if len(values) > 1 else None

    def error(self, workload: str, contender: str) -> float | None:
        return self._errors.get((workload, contender))

    def is_exact(self, workload: str) -> bool:
        return self._errors.get((workload, "weightmap"), 0) <= TOLERANCE

    def compare(self, workload: str, column: Column, weights: str = "float32") -> Comparison:
        alike = [contender for contender in CONTENDERS if contender.weights == weights]
        bests = {peer.name: self.best(workload, peer.name, column) for peer in alike if peer.is_peer}
        best, name = min(((value, name) for name, value in bests.items() if value is not None), default=(None, None))
        ours = next(contender.name for contender in alike if not contender.is_peer)
        return Comparison(self.best(workload, ours, column), name, best)

    def mean_ratio(self, group: str, column: Column) -> float | None:
        """The geometric mean, if the run has the whole group."""
        ratios = [self.compare(workload.name, column).ratio for workload in WORKLOADS if workload.group == group]
        return statistics.geometric_mean(filter(None, ratios)) if all(ratios) else None
