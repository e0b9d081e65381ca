"""Running programs, and printing what was measured as Markdown tables. The benchmarks share it."""

import subprocess
import sys
from collections.abc import Iterable, Sequence

TOLERANCE = 1e-4  # Of the largest output.


def run(*command: object) -> str:
    return subprocess.run([str(part) for part in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """Empty if there are no rows."""
    rule = ["---"] * text_columns + ["---:"] * (len(header) - text_columns)
    lines = ["| " + " | ".join(row) + " |\n" for row in (header, rule, *rows)]
    return "".join(lines) if len(lines) > 2 else ""


class Report:
    """Gathers figures, a table for each unit. `most` is the bound past which a figure counts as a regression."""

    def __init__(self) -> None:
        self._times: list[list[str]] = []
        self._sizes: list[list[str]] = []
        self._errors: list[float] = []
        self._regressions: list[str] = []

    def time(self, what: str, ms: float, *, most: float) -> None:
        self._times.append([what, "-", f"{ms:.4g}", "-", "-"])
        self._check(what, ms, most)

    def ratio(self, what: str, ms: float, baseline: str, baseline_ms: float, *, most: float) -> None:
        self._times.append([what, baseline, f"{ms:.4g}", f"{baseline_ms:.4g}", f"{ms / baseline_ms:.3g}"])
        self._check(f"{what} / {baseline}", ms / baseline_ms, most)

    def size(self, what: str, mib: float, *, most: float) -> None:
        self._sizes.append([what, f"{mib:,.0f}" if mib >= 100 else f"{mib:.3g}"])
        self._check(what, mib, most)

    def error(self, what: str, error: float) -> None:
        self._errors.append(error)
        self._check(f"error of {what}", error, TOLERANCE)

    def finish(self) -> int:
        """Prints the tables, and the regressions on standard error. Returns the exit status."""
        parts = [
            table(["what", "baseline", "weightmap, ms", "baseline, ms", "ratio"], self._times, 2),
            table(["what", "MiB"], self._sizes),
            f"The largest error against Keras is {max(self._errors):.2g}.\n" if self._errors else "",
        ]
        print("\n".join(filter(None, parts)), end="")
        for regression in self._regressions:
            print(regression, file=sys.stderr)
        return 1 if self._regressions else 0

    def _check(self, what: str, figure: float, most: float) -> None:
        if not figure <= most:
            self._regressions.append(f"{what}: {figure:.3g} is above {most:.3g}")
