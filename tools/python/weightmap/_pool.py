"""Many models on one machine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from weightmap import _native
from weightmap._arguments import Paging, Path, byte_count, whole_number
from weightmap._model import Model


class PoolStats(NamedTuple):
    """A pool's counters. A miss is a request that brought a model in: new, evicted or replaced."""

    hits: int
    misses: int
    evictions: int
    replacements: int
    rejected_replacements: int
    charged_bytes: int
    open_models: int
    last_rejection: str


class ModelPool:
    """Serves the containers NAME.wmap of a folder as `pool[NAME]`. Safe to use from many threads.

    Past `budget_bytes` the least recently used models are evicted, but never one that is pinned or in use. A model is
    in use while a `Model`, view or `Predictor` from it lives. A file that is renamed over a model's serves the next
    request, unless it is damaged; `verify_replacements` checks its every weight first, and `verify_first_use` does
    that for any file. `pool[NAME].predict` runs on predictors that the pool keeps while the budget has room.
    """

    def __init__(
        self,
        folder: Path,
        budget_bytes: int | None = None,
        *,
        paging: Paging = "background",
        threads: int | None = None,
        verify_replacements: bool = True,
        max_scratch_bytes: int | None = None,
        verify_first_use: bool = False,
    ) -> None:
        budget = byte_count("budget_bytes", budget_bytes)
        self._max_scratch = byte_count("max_scratch_bytes", max_scratch_bytes)
        self._threads = 0 if threads is None else whole_number("threads", threads, minimum=0)
        absolute = os.fspath(folder) if os.path.isabs(folder) else os.path.join(os.getcwd(), folder)
        self._native = _native.Pool(absolute, budget, paging, bool(verify_replacements), bool(verify_first_use))

    def __getitem__(self, name: str) -> Model:
        """The model, opened if need be. Raises `KeyError` if the folder has none of that name."""
        try:
            native = self._native.acquire(os.fsencode(name), self._threads, self._max_scratch)
            return Model(native, "lazy", self._threads, self._max_scratch)
        except FileNotFoundError as missing:
            raise KeyError(name) from missing

    def __iter__(self) -> Iterator[str]:
        """The names that the folder holds now, sorted."""
        return iter(self._native.names())

    def __len__(self) -> int:
        return len(self._native.names())

    def pin(self, name: str) -> None:
        """Loads the model, and keeps it and its replacements from eviction until `unpin`."""
        try:
            self._native.pin(os.fsencode(name))
        except FileNotFoundError as missing:
            raise KeyError(name) from missing

    def unpin(self, name: str) -> None:
        """Lets the model be evicted again."""
        self._native.unpin(os.fsencode(name))

    @property
    def scratch_bytes(self) -> int:
        """What the idle predictors are charged, besides `stats().charged_bytes`."""
        return self._native.scratch_bytes()

    def stats(self) -> PoolStats:
        """The counters as they are now."""
        return PoolStats(*self._native.stats())
