"""From what Keras's `predict` takes to the arrays that the runtime takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np


class Port(NamedTuple):
    """An input or output of a model. `shape` has None where any length will do."""

    name: str
    dtype: str
    shape: tuple[int | None, ...]


def prepare(given: Any, ports: Sequence[Port]) -> list[np.ndarray[Any, Any]]:
    """One aligned, row-major array in the machine's byte order for each port."""
    return [_as_array(value, port) for value, port in zip(_split(given, ports), ports, strict=True)]


def _split(given: Any, ports: Sequence[Port]) -> Sequence[Any]:
    names = [port.name for port in ports]
    if isinstance(given, Mapping):
        if set(given) != set(names):
            raise ValueError(f"the model's inputs are {names}, but {list(given)} were given")
        return [given[name] for name in names]
    is_list = isinstance(given, (list, tuple))
    if len(ports) == 1:
        # A list is either the list of inputs or the batch itself, whose items have one axis less.
        return given if is_list and len(given) == 1 and _is_whole_input(given[0], ports[0]) else [given]
    if not is_list or len(given) != len(ports):
        raise ValueError(f"the model takes {len(ports)} inputs, {names}, but {len(given) if is_list else 1} were given")
    return list(given)


def _is_whole_input(item: Any, port: Port) -> bool:
    shape = np.shape(item)
    if len(shape) != len(port.shape) - 1:
        return len(shape) >= len(port.shape)
    is_one_example = all(wanted in (None, length) for wanted, length in zip(port.shape[1:], shape, strict=True))
    return port.shape[-1] == 1 and not is_one_example


def _as_array(value: Any, port: Port) -> np.ndarray[Any, Any]:
    array = np.asarray(value)
    if array.dtype.kind == "O" or array.dtype.name == "bfloat16" or array.dtype.char == "g":
        if array.dtype.kind == "O" and not all(hasattr(item, "__float__") for item in array.flat):
            raise TypeError(f"input {port.name!r} must hold real numbers, not other objects")
        array = array.astype(np.float64)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"input {port.name!r} must hold real numbers, not {array.dtype}")
    if port.shape[-1:] == (1,) and array.ndim == len(port.shape) - 1:
        array = array[..., np.newaxis]  # As Keras does.
    native = np.dtype(array.dtype.char)
    return np.require(array, native, ["C_CONTIGUOUS", "ALIGNED"]).view(native)
