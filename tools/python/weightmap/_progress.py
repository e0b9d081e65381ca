"""The progress bar of `predict(verbose=...)`."""

from __future__ import annotations

import sys
import time

_WIDTH = 24


class ProgressBar:
    """Shows nothing unless it is called, which the runtime does only once a run has proved long."""

    def __init__(self, verbose: object) -> None:
        is_watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._is_shown = sys.stderr is not None and (verbose != "auto" or is_watched)
        self._redraws = verbose != 2
        self._started = time.monotonic()
        self._total = 0
        self._longest = 0

    def __call__(self, done: int, total: int) -> None:
        self._total = total
        if self._redraws:
            left = (time.monotonic() - self._started) * (total - done) / done
            self._draw(done, f"{left:.0f} s left", "")

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if self._total and failure is None:
            self._draw(self._total, f"{time.monotonic() - self._started:.1f} s", "\n")
        elif self._longest:
            print(file=sys.stderr)

    def _draw(self, done: int, remark: str, end: str) -> None:
        if not self._is_shown:
            return
        bar = ("#" * (_WIDTH * done // self._total)).ljust(_WIDTH, "-")
        line = f"{done:,}/{self._total:,} [{bar}] {remark}".ljust(self._longest)
        print("\r" if self._longest else "", line, sep="", end=end, file=sys.stderr, flush=True)
        self._longest = len(line)
