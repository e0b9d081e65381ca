"""The workloads' files in every format, converted once and kept."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peer_benchmark.catalog import Format, Workload
from peer_benchmark.environment import Environment, say

COMPANION_SUFFIXES = (".data", ".cache", ".bin")  # Files that a model refers to.


@dataclass(frozen=True)
class Converted:
    files: list[Path]
    seconds: float = 0
    peak_bytes: int = 0

    @property
    def models(self) -> list[Path]:
        return [file for file in self.files if file.suffix not in COMPANION_SUFFIXES]

    @property
    def plain_files(self) -> list[Path]:
        """Those inside folders too."""
        return [file for top in self.files for file in (top, *top.rglob("*")) if file.is_file()]

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.plain_files)


class ModelStore:
    def __init__(self, environment: Environment, versions: dict[str, str], workloads: Path, cache: Path) -> None:
        self.workloads = workloads
        self._environment = environment
        self._versions = versions
        self._cache = cache
        self._converted: dict[Path, Converted] = {}

    def build_missing(self, workloads: list[Workload]) -> None:
        for workload in workloads:
            if not workload.sources(self.workloads):
                say(f"Building the workload {workload.name}")
                # An interrupted build must not pass for a whole one.
                unfinished = self.workloads / "unfinished"
                self._environment.run_script(workload.script, str(unfinished), workload.name)
                (unfinished / workload.name).rename(self.workloads / workload.name)
                shutil.rmtree(unfinished)

    def forget_conversion_times(self, workloads: list[Workload]) -> None:
        for workload in workloads:
            for record in (self._cache / workload.name).glob("*-1.json"):
                record.unlink()

    def converted(self, workload: Workload, target: Format | None, batch: int = 1) -> Converted:
        """The cost includes that of the format that this one is made from."""
        if target is None:
            return Converted(workload.sources(self.workloads))
        batch = batch if target.fixes_batch else 1
        folder = self._cache / workload.name / f"{target.name}-{batch}"
        if folder not in self._converted:
            base = self.converted(workload, target.made_from, batch)

            def convert() -> dict[str, Any]:
                say(f"Converting {workload.name} to {target.name}, batch {batch}")
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(parents=True)
                job = {"format": target.name, "batch": batch, "sources": base.models, "folder": folder}
                return self._environment.run_worker("convert", job | {"workload": self.workloads / workload.name})

            keep = folder.is_dir() and not target.is_ours
            cost = self._remembered(folder.with_suffix(".json"), base.models, convert, keep)
            self._converted[folder] = Converted(
                sorted(folder.iterdir()), base.seconds + cost["seconds"], max(base.peak_bytes, cost["peak_bytes"])
            )
        return self._converted[folder]

    def work_of(self, workload: Workload) -> dict[str, Any]:
        sources = workload.sources(self.workloads)
        record = self._cache / workload.name / "work.json"
        return self._remembered(
            record, sources, lambda: self._environment.run_worker("count_work", {"sources": sources})
        )

    def _remembered(
        self, record: Path, sources: list[Path], compute: Callable[[], dict[str, Any]], keep: bool = True
    ) -> dict[str, Any]:
        stamp = [self._versions, [[source.stat().st_size, source.stat().st_mtime_ns] for source in sources]]
        if keep and record.exists():
            known: dict[str, Any] = json.loads(record.read_text())
            if known["stamp"] == stamp:
                return known
        record.unlink(missing_ok=True)
        result = compute() | {"stamp": stamp}
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(result))
        return result
