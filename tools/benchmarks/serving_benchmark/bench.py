"""What the parts share: their options, starting the server, and reading a process's use of the machine."""

import argparse
import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from figures import run

ROOT = Path(__file__).resolve().parents[3]


class Server(NamedTuple):
    pid: int
    port: int

    def family(self) -> Iterator[tuple[Path, list[str]]]:
        """The folder in /proc and the fields of `stat`, of it and of its children, in which Triton runs Python."""
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                fields = (folder / "stat").read_text().rpartition(")")[2].split()
                if self.pid in (int(folder.name), int(fields[1])):
                    yield folder, fields

    def mib(self, *fields: str) -> float:
        status = "".join((folder / "status").read_text() for folder, _ in self.family())
        return sum(int(kib) for field in fields for kib in re.findall(rf"^{field}:\s*(\d+)", status, re.M)) / 1024

    def private_mib(self) -> float:
        """All but the pages of files. The copies of the models' indexes count as shared memory."""
        return self.mib("RssAnon", "RssShmem")

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def processor_seconds(self) -> float:
        return sum(int(fields[11]) + int(fields[12]) for _, fields in self.family()) / os.sysconf("SC_CLK_TCK")


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.failures: list[str] = []

    def expect(self, holds: bool, otherwise: str) -> None:
        if not holds and otherwise not in self.failures:
            self.failures.append(otherwise)

    def folder(self, name: str) -> Path:
        (self.scratch / name).mkdir(parents=True)
        return self.scratch / name

    def convert(self, source: Path, output: Path) -> str:
        """Returns the name of the model's input."""
        run(self.options.weightmap, "convert", "--require-graph", source, "-o", output)
        return str(json.loads(run(self.options.weightmap, "inspect", "--json", output))["inputs"][0]["name"])

    @contextmanager
    def serve(self, folder: Path, *flags: object) -> Iterator[Server]:
        program = self.options.server or self.options.weightmap
        words = [program, "serve", folder, "--json", "--http-port=0", "--cache-dir", self.scratch / "cache", *flags]
        # The server exits with its models open, and so with the threads that fetched them not joined.
        variables = os.environ | {"TSAN_OPTIONS": f"report_thread_leaks=0 {os.environ.get('TSAN_OPTIONS', '')}"}
        with (
            open(self.scratch / "log", "w") as log,
            subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, stderr=log, env=variables) as process,
        ):
            try:
                assert process.stdout is not None
                yield Server(process.pid, json.loads(process.stdout.readline())["port"])
            finally:
                process.terminate()
        text = (self.scratch / "log").read_text()
        report = text[text.find("Sanitizer") :][:10_000] if "Sanitizer" in text else ""
        self.expect(process.returncode == 0 and not report, f"the server ended with {process.returncode}. {report}")
