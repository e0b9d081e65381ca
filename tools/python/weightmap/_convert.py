"""What reads a source. It runs in another process, so HDF5 is never loaded here and cannot crash the interpreter."""

from __future__ import annotations

import os
from typing import Any, Literal

from weightmap import _native
from weightmap._arguments import Path
from weightmap._errors import Error, exception_for
from weightmap._model import load


def convert(
    source: Path,
    output: Path | None = None,
    *,
    architecture: Path | None = None,
    keep_training_state: bool = False,
    require_graph: bool = False,
    dtype: Literal["f16", "bf16"] | None = None,
) -> dict[str, Any]:
    """Converts a Keras or TensorFlow model into a container, and returns the summary of `weightmap convert --json`.

    `output`, by default NAME.wmap in the current folder, is written whole or not at all. An older container there is
    replaced; any other file is an error. `architecture` joins a `to_json()` file, or another source's config, to a
    file of weights. `require_graph` refuses a model that could not predict. `dtype` rounds large matrices to 16 bits.
    """
    if dtype not in (None, "f16", "bf16"):
        raise ValueError(f"dtype must be 'f16', 'bf16' or None, not {dtype!r}")
    options = [] if output is None else ["-o", _path_argument(output)]
    if architecture is not None:
        options += ["--architecture", _path_argument(architecture)]
    if keep_training_state:
        options.append("--keep-training-state")
    if require_graph:
        options.append("--require-graph")
    if dtype is not None:
        options += ["--dtype", dtype]
    summary: dict[str, Any] = _run_converter("convert", source, options)["results"][0]
    _raise_reported(summary)
    return summary


def verify(path: Path, against: Path | None = None) -> None:
    """Checks every byte of a container and, with `against`, that its tensors are that source's, bit for bit.

    Raises `DamagedError` if not.
    """
    if against is None:
        load(path).verify()
    else:
        _run_converter("verify", path, ["--against", _path_argument(against)])


def _path_argument(path: Path) -> str:
    text = os.fsdecode(path)
    return os.path.join(".", text) if text.startswith("-") else text


def _raise_reported(report: dict[str, Any]) -> None:
    if report.get("error"):
        raise exception_for(report["error"]["code"], report["error"]["message"])


def _run_converter(command: str, file: Path, options: list[str]) -> dict[str, Any]:
    # Imported here because they would double the time of `import weightmap`.
    import json
    import subprocess

    program = os.path.join(os.path.dirname(_native.__file__), "bin", "weightmap-convert")
    words = [program, command, _path_argument(file), *options, "--json"]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            printed, complaints = child.communicate()
        except BaseException:
            child.terminate()  # Unlike a kill, it lets the child remove a partial file.
            child.wait()
            raise
    try:
        report: dict[str, Any] = json.loads(printed)
    except ValueError:
        reason = complaints.decode(errors="replace").strip()
        raise Error(f"{os.fsdecode(file)}: weightmap-convert ended with status {child.returncode}: {reason}") from None
    _raise_reported(report)
    return report
