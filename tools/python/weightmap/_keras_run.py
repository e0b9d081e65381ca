"""Running a Keras model of any generation and backend, and keeping what each of its layers gives."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from weightmap._inputs import Array, Port


def run_keras(
    model: Any, arrays: Sequence[Array], inputs: Sequence[Port], outputs: Sequence[Port], by_name: bool
) -> tuple[list[tuple[str, Array]], list[Array]]:
    """Returns each layer's results under its path, in the order of the calls, and then the model's.

    A list goes to both models as the user gave it. With `by_name`, each array goes to the Keras input of its name.
    """
    typed = {
        port.name: array if port.dtype == "string" else array.astype(port.dtype)
        for array, port in zip(arrays, inputs, strict=True)
    }
    structure = getattr(getattr(model, "_functional", None) or model, "input", None)
    given: Any = list(typed.values()) if len(typed) > 1 else next(iter(typed.values()))
    if isinstance(structure, Mapping):
        given = typed if set(structure) == set(typed) else {key: typed[_name_of(x)] for key, x in structure.items()}
    elif by_name and isinstance(structure, (list, tuple)) and {_name_of(x) for x in structure} == set(typed):
        given = [typed[_name_of(x)] for x in structure]
    observed: list[tuple[str, Array]] = []
    with contextlib.ExitStack() as undo:
        for path, layer in _layers_of(model, "", set()):
            undo.enter_context(_recording(layer, path, observed))
            undo.enter_context(_from_initial_state(layer))
        result = model(given, training=False)
    leaves = _leaves(result)
    # A signature's outputs are sorted by name, so that output_10 comes before output_2.
    namings = [sorted(result)] if isinstance(result, Mapping) else [getattr(model, "output_names", None) or []]
    for names in (*namings, [f"output_{i}" for i in range(len(leaves))]):
        if len(set(names)) == len(leaves) and sorted(names) == sorted(port.name for port in outputs):
            leaves = [leaves[list(names).index(port.name)] for port in outputs]
            break
    return observed, [_to_numpy(leaf) for leaf in leaves]


def _name_of(tensor: Any) -> str:
    return str(tensor._keras_history[0].name)


def _layers_of(model: Any, prefix: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    for layer in getattr(model, "layers", ()):
        if id(layer) not in seen:
            seen.add(id(layer))
            yield prefix + layer.name, layer
            yield from _layers_of(layer, f"{prefix}{layer.name}/", seen)


@contextlib.contextmanager
def _recording(layer: Any, path: str, observed: list[tuple[str, Array]]) -> Iterator[None]:
    call = layer.call

    @functools.wraps(call)
    def record(*positional: Any, **keywords: Any) -> Any:
        result = call(*positional, **keywords)
        for leaf in _leaves(result):
            with contextlib.suppress(TypeError, ValueError, NotImplementedError):  # Symbolic, sparse or ragged.
                observed.append((path, _to_numpy(leaf)))
        return result

    # Through the dict, since Keras tracks what is assigned to a layer.
    own = vars(layer).get("call")
    vars(layer)["call"] = record
    try:
        yield
    finally:
        del vars(layer)["call"]
        if own is not None:
            vars(layer)["call"] = own


@contextlib.contextmanager
def _from_initial_state(layer: Any) -> Iterator[None]:
    parts = [layer, getattr(layer, "forward_layer", None), getattr(layer, "backward_layer", None)]
    stateful = [part for part in parts if getattr(part, "stateful", False)]
    states = [state for part in stateful for state in _leaves(getattr(part, "states", None))]
    saved = [np.array(_to_numpy(state)) for state in states]
    for state, values in zip(states, saved, strict=True):
        state.assign(np.zeros_like(values))
    try:
        yield
    finally:
        for state, values in zip(states, saved, strict=True):
            state.assign(values)


def _leaves(structure: Any) -> list[Any]:
    if isinstance(structure, Mapping):
        structure = [structure[key] for key in sorted(structure)]
    if isinstance(structure, (list, tuple)):
        return [leaf for item in structure for leaf in _leaves(item)]
    return [] if structure is None else [structure]


def _to_numpy(tensor: Any) -> Array:
    return np.asarray(tensor.detach().cpu() if hasattr(tensor, "detach") else tensor)
