"""Converting sources and live models, and verifying containers."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

import numpy as np

from weightmap._arguments import Path
from weightmap._converter import convert_files, path_argument, raise_if_failed, run_converter
from weightmap._errors import ConversionWarning, UnsupportedError
from weightmap._model import load

# How the converter's reason starts if the source has neither an architecture nor a graph, so that no warning is due.
_ONLY_WEIGHTS = "the source has no Keras config"
_PATH_TYPES = (str, bytes, os.PathLike)


def convert(
    source: Any,
    output: Path | None = None,
    *,
    architecture: Path | None = None,
    keep_training_state: bool = False,
    require_graph: bool = False,
    dtype: Literal["f16", "bf16", "int8"] | None = None,
    signature: str | None = None,
    input_nodes: str | Iterable[str] | None = None,
    output_nodes: str | Iterable[str] | None = None,
    fix: Mapping[str, bool | int | float] | None = None,
    define: Mapping[str, str] | None = None,
    example: Any = None,
) -> Any:
    """Converts a Keras or TensorFlow model into a container, and returns the summary of `weightmap convert --json`.

    `output`, by default NAME.wmap in the current folder, is written whole or not at all. An older container there is
    replaced; any other file is an error. `architecture` joins a `to_json()` file, or another source's config, to a
    file of weights. `require_graph` refuses a model that could not predict. `dtype` stores large matrices in 16 or 8
    bits.

    For a TensorFlow graph, `signature` names the one to run, `input_nodes` are fed instead of computed, `output_nodes`
    are the outputs, and `fix` gives scalars such as a training flag their values. The nodes may also be Keras layers.
    `define` maps a Lambda, custom layer, class or activation to what it computes, as in `{"Lambda": "x / 255"}`.

    `source` is a path, or a live Keras model, `tf.Module` or `tf.function`. A live model's inference is traced and
    converted, and both are run on `example`, or on a seeded input. If they differ, `UnsupportedError` is raised.

    A list of paths gives a list of summaries, and `output` is then a folder. If one fails, the others are still
    converted, and then the first failure is raised.
    """
    if dtype not in (None, "f16", "bf16", "int8"):
        raise ValueError(f"dtype must be 'f16', 'bf16', 'int8' or None, not {dtype!r}")
    is_several = isinstance(source, (list, tuple, Iterator))
    output_options = [] if output is None else ["-o", path_argument(output) + ("/" if is_several else "")]
    if dtype is not None:
        output_options += ["--dtype", dtype]
    file_options = {
        "architecture": [] if architecture is None else ["--architecture", path_argument(architecture)],
        "keep_training_state": ["--keep-training-state"] if keep_training_state else [],
        "input_nodes": _node_options("--input-node", input_nodes),
        "output_nodes": _node_options("--output-node", output_nodes),
        "fix": [f"--fix={node}={_scalar_text(node, value)}" for node, value in (fix or {}).items()],
        "define": [_definition_option(name, expression) for name, expression in (define or {}).items()],
    }

    if not is_several and not isinstance(source, _PATH_TYPES):
        _expect_live_model(source)
        if given := [name for name, options in file_options.items() if options]:
            raise ValueError(f"{given[0]}= is for files; for a part of a live model, pass a tf.function that runs it")
        from weightmap._live import convert_live

        return convert_live(source, example, signature, output_options)

    if example is not None:
        raise ValueError("example= is for a live model, but a path was given")
    options = output_options + [word for words in file_options.values() for word in words]
    if require_graph:
        options.append("--require-graph")
    if signature is not None:
        options.append(f"--signature={signature}")
    paths = list(source) if is_several else [source]
    if not all(isinstance(path, _PATH_TYPES) for path in paths):
        raise TypeError("several sources must all be paths; convert each live model in a call of its own")
    summaries = convert_files([os.fsdecode(path) for path in paths], options)
    for path, summary in zip(paths, summaries, strict=True):
        if summary["ok"] and (text := _warning_about(summary)):
            warnings.warn(f"{os.fsdecode(path)}: {text}", ConversionWarning, stacklevel=2)
    for summary in summaries:
        raise_if_failed(summary)
    return summaries if is_several else summaries[0]


def verify(path: Path, against: Path | None = None) -> None:
    """Checks every byte of a container and, with `against`, that its tensors are that source's, bit for bit.

    Raises `DamagedError` if not.
    """
    if against is None:
        load(path).verify()
    else:
        run_converter("verify", [path], ["--against", path_argument(against)])


def _node_options(flag: str, nodes: str | Iterable[str] | None) -> list[str]:
    names = [nodes] if isinstance(nodes, str) else [] if nodes is None else nodes
    return [f"{flag}={name}" for name in names]


def _definition_option(name: str, expression: object) -> str:
    if not isinstance(expression, str):
        raise TypeError(f"define[{name!r}] must be a string such as 'x / 255', not {type(expression).__name__}")
    if "=" in name:
        raise ValueError(f"define cannot take a name with '=' in it, as {name!r} has; define its class instead")
    return f"--define={name}={expression}"


def _scalar_text(node: str, value: Any) -> str:
    array = np.asarray(value)
    if array.ndim != 0 or array.dtype.kind not in "biuf":
        raise TypeError(f"fix[{node!r}] must be a number or a bool, not {value!r}")
    return repr(array.item()).lower()


def _expect_live_model(source: object) -> None:
    """Imports nothing: whoever holds a live model has imported its library."""
    keras, tensorflow = sys.modules.get("keras"), sys.modules.get("tensorflow")
    if keras is not None and isinstance(source, keras.layers.Layer) and keras.backend.backend() != "tensorflow":
        raise UnsupportedError(
            f"{source.name}: only a model on Keras's TensorFlow backend can be traced, and this one is on "
            f"{keras.backend.backend()}. Save it as a .keras file and convert that. If it has custom layers, load "
            "the file in a process with KERAS_BACKEND=tensorflow and convert it there"
        )
    # Keras models, modules, loaded SavedModels and concrete functions are all trackable.
    if tensorflow is None or not isinstance(
        source, (tensorflow.__internal__.tracking.Trackable, tensorflow.types.experimental.GenericFunction)
    ):
        raise TypeError(
            f"source must be a path, a Keras model, a tf.Module or a tf.function, not {type(source).__name__}"
        )


def _warning_about(summary: dict[str, Any]) -> str | None:
    if not summary["graph"]:
        reason = summary["no_graph_reason"]
        if reason.startswith(_ONLY_WEIGHTS):
            return None
        return f"the container has the weights, but cannot predict: {reason}"
    if summary["kind"] == "saved-model" and (note := load(summary["output"]).metadata.get("signature_note")):
        return f"{note} (in Python, signature=)"
    return None
