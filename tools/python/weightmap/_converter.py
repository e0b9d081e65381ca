"""Runs weightmap-convert. As it is another process, HDF5 is never loaded here and cannot crash the interpreter."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from weightmap import _native
from weightmap._arguments import Path
from weightmap._errors import Error, exception_for


def path_argument(path: Path) -> str:
    """The path, spelled so that the converter does not take it for an option."""
    text = os.fsdecode(path)
    return os.path.join(".", text) if text.startswith("-") else text


def convert_files(sources: Sequence[Path], options: list[str]) -> list[dict[str, Any]]:
    """Returns each source's row of `weightmap convert --json`, whether or not it failed."""
    return list(run_converter("convert", sources, options)["results"]) if sources else []


def convert_file(source: Path, options: list[str]) -> dict[str, Any]:
    (summary,) = convert_files([source], options)
    raise_if_failed(summary)
    return summary


def run_converter(command: str, files: Sequence[Path], options: list[str]) -> dict[str, Any]:
    """Returns the command's JSON, or raises the error that it reports."""
    # Imported here because they would double the time of `import weightmap`.
    import json
    import subprocess

    program = os.path.join(os.path.dirname(_native.__file__), "bin", "weightmap-convert")
    words = [program, command, *map(path_argument, files), "--json", *options]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            stdout, stderr = child.communicate()
        except BaseException:
            child.terminate()  # Unlike a kill, it lets the child remove a partial file.
            child.wait()
            raise
    try:
        report: dict[str, Any] = json.loads(stdout)
    except ValueError:
        reason = stderr.decode(errors="replace").strip()
        file = os.fsdecode(files[0])
        raise Error(f"{file}: weightmap-convert ended with status {child.returncode}: {reason}") from None
    raise_if_failed(report)
    return report


def raise_if_failed(report: dict[str, Any]) -> None:
    if report.get("error"):
        raise exception_for(report["error"]["code"], report["error"]["message"])
