"""A run's results as Markdown."""

from collections.abc import Callable, Sequence
from functools import partial

from figures import table

from peer_benchmark.catalog import CONTENDERS, FAMILIES, FIRST_FIVE, LARGE_BATCH, THREADS, WORKLOADS, Workload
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
        chart = "![Time to the first prediction and in steady state, over the best peer's](peers.svg)\n"
        counts = " / ".join(map(str, self._threads))
        legend = (
            f"Each ratio is weightmap's time over that of the best peer in the cell, on {counts} threads, so less is "
            "better. The last three columns are weightmap's steady time, its private memory, and its error."
        )
        parts = [
            self._setting(),
            section("## Against the best peer", self.summary(), legend),
            chart,
            section("## Contenders", self._contenders()),
            section("## Failures", self._failures()),
        ]
        return "\n".join(part for part in parts if part)

    def summary(self) -> str:
        groups = {"load + first": self._warm, "cold": self._cold, "steady": self._steady}
        groups[f"batch {LARGE_BATCH}"] = self._batch

        def ratios(ratio_of: Callable[[Column], float | None]) -> list[str]:
            values = [[ratio_of(column) for column in columns.values()] for columns in groups.values()]
            return [" / ".join(f"{x:.2f}" if x else "-" for x in cell) if any(cell) else "-" for cell in values]

        rows = []
        for group in (FIRST_FIVE, FAMILIES, None):
            for workload in (each for each in WORKLOADS if each.group == group):
                rows.append(self._summary_row(workload, "float32", ratios))
            if group:
                rows.append([f"**{group}**, geometric mean", "", *ratios(partial(self._figures.mean_ratio, group))])
                rows[-1] += ["", "", ""]
        rows += [self._summary_row(workload, "int8", ratios) for workload in WORKLOADS]
        rows = [row for row in rows if any(cell not in ("", "-") for cell in row[1:])]
        return table(["workload", "best peer, steady", *groups, "ms", "MiB", "error"], rows, 2)

    def _summary_row(
        self, workload: Workload, weights: str, ratios: Callable[[Callable[[Column], float | None]], list[str]]
    ) -> list[str]:
        name, figures = workload.name, self._figures
        ours = "weightmap" if weights == "float32" else f"weightmap-{weights}"
        error = figures.error(name, ours)
        if error is None:
            return []
        steady = [figures.compare(name, column, weights) for column in self._steady.values()]
        peers = " / ".join(dict.fromkeys(found.best_peer or "-" for found in steady))
        memory = figures.best(name, ours, Column("warm", self._most, "private_bytes"))
        error_text = f"{error:.1e}" if weights != "float32" or figures.is_exact(name) else "**wrong output**"
        errors = [figures.error(name, c.name) for c in CONTENDERS if c.is_peer and c.weights == weights]
        if weights != "float32" and any(errors):
            error_text += f"; peers' least {min(filter(None, errors)):.1e}"
        return [
            name if weights == "float32" else f"{name}, {weights} beside the peers' {weights}",
            peers,
            *ratios(lambda column: figures.compare(name, column, weights).ratio),
            " / ".join(number(found.ours) for found in steady),
            number(memory and memory / MIB),
            error_text,
        ]

    def details(self) -> str:
        parts = [
            self._setting(),
            section("## Each cell", self._cells(), "The spread is weightmap's, from fastest to slowest."),
            section("## Distance from the roofline", self._rooflines(), self._roofline_text()),
            section("## Narrower weights", self._narrower_weights()),
            *(section(f"## {workload.name}", self._details(workload)) for workload in WORKLOADS),
            section("## Failures", self._failures()),
        ]
        return "\n".join(part for part in parts if part)

    def _cells(self) -> str:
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
        versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
        return (
            f"# weightmap beside its peers\n\n{results.machine}. {versions}.\n\n"
            "Each time is the best of its fresh processes, without imports. Unless stated, the batch is 1 "
            f"and the files are in the page cache. Cold samples use {threads_text(self._most)}. weightmap's paging is "
            f"`{results.paging['warm']}` when warm and `{results.paging['cold']}` when cold. Private memory is what "
            "loading and one prediction add. The error is the largest difference from Keras, as a part of the largest "
            "output. [performance.md](performance.md#beside-the-peers) has the command.\n"
        )

    def _contenders(self) -> str:
        present = {row["contender"] for row in self._results.samples}
        return table(["contender", "settings"], [[c.name, c.settings] for c in CONTENDERS if c.name in present], 2)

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
                    self._figures.best(workload.name, "machine", Column("roofline", threads, f)) for f in figures
                ]
                ours = self._figures.best(workload.name, "weightmap", Column("steady", threads, "steady_ms"))
                if roofline[-1]:
                    distance = number(ours and ours / roofline[-1])
                    rows.append([workload.name, str(threads), *map(number, roofline), number(ours), distance])
        header = ["workload", "threads", "GFLOP", "peak GFLOP/s", "peak GB/s", "roofline ms", "weightmap ms", "ratio"]
        return table(header, rows)

    def _narrower_weights(self) -> str:
        columns = {"file": Column("convert", 0, "file_bytes")} | self._cold | self._steady
        rows = []
        for contender in (each for each in CONTENDERS if not each.is_peer):
            for workload in contender.only_on:
                error = self._figures.error(workload, contender.name)
                pairs = [
                    [self._figures.best(workload, name, column) for name in (contender.name, "weightmap")]
                    for column in columns.values()
                ]
                shares = [f"{narrow / full:.3f}" if narrow and full else "-" for narrow, full in pairs]
                if error is not None:
                    rows.append([workload, contender.weights, *shares, f"{error:.1e}"])
        return table(["workload", "weights", *(f"{title}, over float32" for title in columns), "error"], rows, 2)

    def _details(self, workload: Workload) -> str:
        load = {"load": Column("warm", self._threads[0], "load_ms")}
        costs = {
            "private MiB": Column("warm", self._most, "private_bytes"),
            "error": Column("", 0, "error"),
            "first conversion ms": Column("convert", 0, "ms"),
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
        bests = {c.name: self._figures.best(workload.name, c.name, column) for c in CONTENDERS}
        unit = MIB if column.figure.endswith("_bytes") else 1
        values = {name: value / unit for name, value in bests.items() if value is not None}
        least = min((values[c.name] for c in CONTENDERS if c.name in values and not c.only_on), default=None)
        return {name: f"**{number(value)}**" if value == least else number(value) for name, value in values.items()}

    def _failures(self) -> str:
        failed = (row for row in self._results.samples if "failure" in row)
        lines = (f"- {row['contender']} on {row['workload']} ({row['measure']}): {row['failure']}\n" for row in failed)
        return "".join(dict.fromkeys(lines))
