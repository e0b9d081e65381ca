"""What the parts share: their options, starting the server, and reading a process's use of the machine."""

import argparse
import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from figures import run

ROOT = Path(__file__).resolve().parents[3]


class Server(NamedTuple):
    pid: int
    port: int

    def mib(self, *fields: str) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return sum(int(re.findall(rf"^{field}:\s*(\d+)", status, re.M)[0]) for field in fields) / 1024

    def private_mib(self) -> float:
        """All but the pages of files. The copies of the models' indexes count as shared memory."""
        return self.mib("RssAnon", "RssShmem")

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def processor_seconds(self) -> float:
        """With that of its children, in which Triton runs Python."""
        ticks = 0
        for path in Path("/proc").glob("[0-9]*/stat"):
            try:
                fields = path.read_text().rpartition(")")[2].split()
            except OSError:
                continue
            if self.pid in (int(path.parent.name), int(fields[1])):
                ticks += int(fields[11]) + int(fields[12])
        return ticks / os.sysconf("SC_CLK_TCK")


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
        with (
            open(self.scratch / "log", "w") as log,
            subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, stderr=log) as process,
        ):
            try:
                assert process.stdout is not None
                yield Server(process.pid, json.loads(process.stdout.readline())["port"])
            finally:
                process.terminate()
        text = (self.scratch / "log").read_text()
        report = text[text.find("Sanitizer") :][:10_000] if "Sanitizer" in text else ""
        self.expect(process.returncode == 0 and not report, f"the server ended with {process.returncode}. {report}")
