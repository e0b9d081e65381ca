"""A run's results as Markdown."""

from collections.abc import Sequence

from figures import table

from peer_benchmark.catalog import CONTENDERS, LARGE_BATCH, THREADS, WORKLOADS, Workload
from peer_benchmark.results import Column, Figures, Results

MIB = 1 << 20

Columns = dict[str, Column]


def number(value: float | None) -> str:
    """To three digits, which is more than a timing can be trusted."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.{1 if value >= 10 else 2 if value >= 1 else 3}f}"


def threads_text(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"


def by_threads(title: str, measure: str, figure: str, counts: Sequence[int]) -> Columns:
    return {f"{title}, {threads_text(threads)}": Column(measure, threads, figure) for threads in counts}


def section(title: str, body: str, introduction: str = "") -> str:
    return (
        "\n".join(part for part in (f"{title}\n", introduction and f"{introduction}\n", body) if part) if body else ""
    )


class Tables:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._figures = Figures(results)
        counts = sorted({row["threads"] for row in results.samples if row["measure"] not in ("convert", "weights")})
        self._threads = counts or list(THREADS)
        self._most = self._threads[-1]
        self._warm = by_threads("load + first", "warm", "first_ms", self._threads)
        self._cold = {"load + first, cold": Column("cold", self._most, "first_ms")}
        self._steady = by_threads("steady", "steady", "steady_ms", self._threads)
        self._batch = by_threads(f"batch {LARGE_BATCH}", "batch", "steady_ms", self._threads)

    def markdown(self) -> str:
        parts = [
            self._setting(),
            section("## Against the best peer", self.summary(), "The spread is weightmap's, from fastest to slowest."),
            section("## Distance from the roofline", self._rooflines(), self._roofline_text()),
            section("## 16-bit weights", self._half_precision()),
            *(section(f"## {workload.name}", self._details(workload)) for workload in WORKLOADS),
            section("## Failures", self._failures()),
        ]
        return "\n".join(part for part in parts if part)

    def summary(self) -> str:
        rows = []
        for workload in WORKLOADS:
            weights = {"all weights read": Column("weights", 1, "all_weights_ms")}
            for title, column in (self._warm | self._cold | self._steady | self._batch | weights).items():
                found = self._figures.compare(workload.name, column)
                if found.ours is None and found.best is None:
                    continue
                spread = self._figures.spread(workload.name, "weightmap", column)
                rows.append(
                    [
                        workload.name,
                        title,
                        found.best_peer or "-",
                        number(found.best),
                        number(found.ours),
                        "-" if spread is None else f"{spread:.0%}",
                        self._ratio_text(workload, found.ratio),
                    ]
                )
        return table(["workload", "measure", "best peer", "its ms", "weightmap ms", "spread", "ratio"], rows, 3)

    def _ratio_text(self, workload: Workload, ratio: float | None) -> str:
        if ratio is None:
            return "-"
        return f"{ratio:.2f}" if self._figures.is_exact(workload.name) else "**wrong output**"

    def _setting(self) -> str:
        results = self._results
        present = {row["contender"] for row in results.samples}
        versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
        return (
            f"# weightmap beside its peers\n\n{results.machine}. {versions}.\n\n"
            "Times are medians in ms, without imports; each sample is a fresh process. Unless stated, the batch is 1 "
            f"and the files are in the page cache. Cold samples use {threads_text(self._most)}. weightmap's paging is "
            f"`{results.paging['warm']}` when warm and `{results.paging['cold']}` when cold. Private memory is what "
            "loading and one prediction add. The error is the largest difference from Keras, as a part of the largest "
            "output. A conversion is a single run from Python, whose memory includes Python and its imports. It "
            "is a first run, whose source may not be in the page cache; "
            "[performance.md](performance.md#converting) has repeated ones.\n\n"
        ) + table(["contender", "settings"], [[c.name, c.settings] for c in CONTENDERS if c.name in present], 2)

    @staticmethod
    def _roofline_text() -> str:
        return (
            "The roofline is the time that the hardware needs for the model's matrix products, computed term by term. "
            "Each takes the longer of its arithmetic at the peak rate and of reading its weights once (an LSTM's "
            "recurrent matrix once a step), at the rate measured for a buffer of the model's size. A ratio below 1 "
            "comes from doing less than that: Winograd's method, skipping zeros, or reading a recurrent matrix once "
            "for two steps."
        )

    def _rooflines(self) -> str:
        rows = []
        for workload in WORKLOADS:
            for threads in self._threads:
                figures = ("gflop", "peak_gflops", "peak_gb_per_second", "roofline_ms")
                roofline = [
                    self._figures.median(workload.name, "machine", Column("roofline", threads, f)) for f in figures
                ]
                ours = self._figures.median(workload.name, "weightmap", Column("steady", threads, "steady_ms"))
                if roofline[-1]:
                    distance = number(ours and ours / roofline[-1])
                    rows.append([workload.name, str(threads), *map(number, roofline), number(ours), distance])
        header = ["workload", "threads", "GFLOP", "peak GFLOP/s", "peak GB/s", "roofline ms", "weightmap ms", "ratio"]
        return table(header, rows)

    def _half_precision(self) -> str:
        rows = []
        for contender in CONTENDERS:
            if contender.is_peer or contender.only_on is None:
                continue
            for title, column in (self._cold | self._steady).items():
                full = self._figures.median(contender.only_on, "weightmap", column)
                half = self._figures.median(contender.only_on, contender.name, column)
                if full and half:
                    times = [number(full), number(half), f"{full / half:.2f}"]
                    rows.append([contender.only_on, contender.settings, title, *times])
        return table(["workload", "weights", "measure", "float32 ms", "16-bit ms", "times faster"], rows, 3)

    def _details(self, workload: Workload) -> str:
        load = {"load": Column("warm", self._threads[0], "load_ms")}
        costs = {
            "private MiB": Column("warm", self._most, "private_bytes"),
            "error": Column("", 0, "error"),
            "conversion ms": Column("convert", 0, "ms"),
            "conversion MiB": Column("convert", 0, "peak_bytes"),
            "files MiB": Column("convert", 0, "file_bytes"),
        }
        weights = {
            "weights only: open ms": Column("weights", 1, "load_ms"),
            "open + read all ms": Column("weights", 1, "all_weights_ms"),
            "private MiB": Column("weights", 1, "private_bytes"),
        }
        groups = (load | self._warm | self._cold | self._steady | self._batch, costs, weights)
        return "\n".join(filter(None, (self._by_contender(workload, columns) for columns in groups)))

    def _by_contender(self, workload: Workload, columns: Columns) -> str:
        cells = {title: self._column(workload, column) for title, column in columns.items()}
        cells = {title: column for title, column in cells.items() if column}
        names = [c.name for c in CONTENDERS if any(c.name in column for column in cells.values())]
        rows = [[name, *(column.get(name, "-") for column in cells.values())] for name in names]
        return table(["contender", *cells], rows)

    def _column(self, workload: Workload, column: Column) -> dict[str, str]:
        """By contender, with the least in bold."""
        if column.figure == "error":
            errors = {c.name: self._figures.error(workload.name, c.name) for c in CONTENDERS}
            return {name: f"{error:.1e}" for name, error in errors.items() if error is not None}
        medians = {c.name: self._figures.median(workload.name, c.name, column) for c in CONTENDERS}
        unit = MIB if column.figure.endswith("_bytes") else 1
        values = {name: value / unit for name, value in medians.items() if value is not None}
        least = min((values[c.name] for c in CONTENDERS if c.name in values and not c.only_on), default=None)
        return {name: f"**{number(value)}**" if value == least else number(value) for name, value in values.items()}

    def _failures(self) -> str:
        failed = (row for row in self._results.samples if "failure" in row)
        lines = (f"- {row['contender']} on {row['workload']} ({row['measure']}): {row['failure']}\n" for row in failed)
        return "".join(dict.fromkeys(lines))
