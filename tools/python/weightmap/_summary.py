"""`Model.summary`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from weightmap._arguments import encoded
from weightmap._errors import UnsupportedError
from weightmap._text import aligned, printable

if TYPE_CHECKING:
    from weightmap._model import Model


def summary_lines(model: Model) -> Iterator[str]:
    yield printable(f"{model.path} ({model.metadata.get('source_kind', 'container')})")
    operations: dict[str, dict[str, None]] = {}
    try:
        for side, ports in (("input", model.inputs), ("output", model.outputs)):
            yield from (printable(f"{side} {port.name}: {port.dtype} {port.shape}") for port in ports)
        for layer, kind in model._native.operations():
            operations.setdefault(layer, {})[kind] = None
    except UnsupportedError as reason:
        yield str(reason)

    parameters = dict.fromkeys(operations, 0)
    for name in list(model)[: int(model.metadata.get("weight_count", len(model)))]:
        place = model._native.locate(encoded(name))
        assert place is not None
        layer = _layer_of(name, operations)
        parameters[layer] = parameters.get(layer, 0) + math.prod(place[1])
    rows = [(layer, ", ".join(operations.get(layer, ())), f"{count:,}") for layer, count in parameters.items()]
    yield from aligned([("layer", "operations", "parameters"), *rows], numbers_from=2)
    yield f"{sum(parameters.values()):,} parameters"


def _layer_of(tensor: str, layers: dict[str, dict[str, None]]) -> str:
    """The longest part of its path that is a layer, or else its folder."""
    path = folder = tensor.rpartition("/")[0]
    while path and path not in layers:
        path = path.rpartition("/")[0]
    return path or folder or tensor
