"""From what Keras's `predict` takes to the arrays that the runtime takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]


class Port(NamedTuple):
    """An input or output of a model. `shape` has None where any length will do."""

    name: str
    dtype: str
    shape: tuple[int | None, ...]


def prepare(given: Any, ports: Sequence[Port], aliases: Sequence[str] = ()) -> list[Array]:
    """One aligned, row-major array in the machine's byte order for each port.

    `aliases` has each port's name in the serving signature, or "" if it has no other.
    """
    if isinstance(given, Mapping):
        values = _by_name(given, ports, aliases)
    elif is_data_frame(given):
        values = _by_column(given, ports, aliases)
    else:
        values = _by_position(given, ports)
    return [_as_array(value, port) for value, port in zip(values, ports, strict=True)]


def is_data_frame(given: Any) -> bool:
    return hasattr(given, "columns") and hasattr(given, "to_numpy")


def _by_column(frame: Any, ports: Sequence[Port], aliases: Sequence[str]) -> Sequence[Any]:
    columns = list(frame.columns)
    keys = [
        alias if alias and port.name not in columns and alias in columns else port.name
        for port, alias in zip(ports, aliases or [""] * len(ports), strict=True)
    ]
    if len(ports) == 1:
        takes_a_column = all(length == 1 for length in ports[0].shape[1:])
        if not takes_a_column or len(columns) == 1:
            return [frame]  # The model takes the table as one array.
    if missing := [key for key in keys if key not in columns]:
        raise ValueError(f"the data frame has no column for the model's inputs {missing}; its columns are {columns}")
    if repeated := [key for key in keys if columns.count(key) > 1]:
        raise ValueError(f"the data frame has the columns {repeated} more than once")
    return [frame[key] for key in keys]


def _by_name(given: Mapping[Any, Any], ports: Sequence[Port], aliases: Sequence[str]) -> Sequence[Any]:
    names = [port.name for port in ports]
    # Where one port's alias is another's name, the name counts.
    name_of = {alias: name for alias, name in zip(aliases, names, strict=False) if alias and alias not in names}
    named = {name_of.get(key, key): value for key, value in given.items()}
    if len(named) != len(given) or set(named) != set(names):
        others = f" (in its signature {list(name_of)})" if name_of else ""
        raise ValueError(f"the model's inputs are {names}{others}, but {list(given)} were given")
    return [named[name] for name in names]


def _by_position(given: Any, ports: Sequence[Port]) -> Sequence[Any]:
    names = [port.name for port in ports]
    is_list = isinstance(given, (list, tuple))
    if len(ports) == 1:
        # [x] is ambiguous: a list of the model's one input, or an array written as a list, with x its only row.
        return given if is_list and len(given) == 1 and _is_whole_input(given[0], ports[0]) else [given]
    if not is_list or len(given) != len(ports):
        raise ValueError(f"the model takes {len(ports)} inputs, {names}, but {len(given) if is_list else 1} were given")
    return list(given)


def _is_whole_input(item: Any, port: Port) -> bool:
    shape = np.shape(item)
    if len(shape) != len(port.shape) - 1:
        return len(shape) >= len(port.shape)
    is_one_example = all(wanted in (None, length) for wanted, length in zip(port.shape[1:], shape, strict=True))
    return len(port.shape) > 1 and port.shape[-1] == 1 and not is_one_example


def _as_array(value: Any, port: Port) -> Array:
    array = _as_strings(value, port) if port.dtype == "string" else _as_numbers(value, port)
    if port.shape[-1:] == (1,) and array.ndim == len(port.shape) - 1:
        array = array[..., np.newaxis]  # As Keras does.
    elif port.shape and array.ndim == len(port.shape) + 1 and array.shape[-1] == 1:
        array = array[..., 0]  # Likewise.
    native = np.dtype(array.dtype.char)
    prepared: Array = np.require(array, native, ["C_CONTIGUOUS", "ALIGNED"]).view(native)
    return prepared


def _as_numbers(value: Any, port: Port) -> Array:
    array = np.asarray(value)
    if array.dtype.kind == "O":
        if any(isinstance(item, (str, bytes)) or not hasattr(item, "__float__") for item in array.flat):
            raise TypeError(f"input {port.name!r} must hold real numbers, not other objects")
        array = np.array(array.tolist())  # Integers stay exact, which they would not as float64.
    if array.dtype.kind == "O" or array.dtype.name == "bfloat16" or array.dtype.char == "g":
        array = array.astype(np.float64)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"input {port.name!r} must hold real numbers, not {array.dtype}")
    return array


def _as_strings(value: Any, port: Port) -> Array:
    """As objects, since NumPy's own strings would pad each to the longest, and turn None or a number into text."""
    array = np.asarray(value, dtype=object)
    if not all(issubclass(kind, (str, bytes)) for kind in set(map(type, array.flat))):
        index, item = next(cell for cell in np.ndenumerate(array) if not isinstance(cell[1], (str, bytes)))
        raise TypeError(f"input {port.name!r} must hold strings, but has {item!r} at {list(index)}{_remedy(item)}")
    return array if array.ndim else array.reshape([1] * len(port.shape))


def _remedy(item: object) -> str:
    if isinstance(item, (list, tuple, np.ndarray)):
        return "; its rows must be equally long"
    is_missing = item is None or str(item) in ("nan", "<NA>", "NaT")
    return '; fill in missing values, as with fillna("")' if is_missing else ""
