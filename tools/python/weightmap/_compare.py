"""Comparing a container with its Keras model, or with another container, layer by layer."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from weightmap._arguments import Path
from weightmap._inputs import Array, is_data_frame
from weightmap._model import Model, load

_Observed = Sequence[tuple[str, Array]]
# How many layers later the one may come whose result a rewritten layer gives.
_MOST_MERGED = 8


class Difference(NamedTuple):
    """How one layer or output compares. `relative_error` is `error` as a part of the reference's largest value."""

    name: str
    shape: tuple[int, ...]
    error: float
    relative_error: float


class Comparison(NamedTuple):
    """What `compare` found. It is true if all agrees, and prints as a table."""

    layers: tuple[Difference, ...]
    outputs: tuple[Difference, ...]
    tolerance: float

    @property
    def first_difference(self) -> str | None:
        """The first layer, or else output, whose relative error is past the tolerance."""
        return next((each.name for each in self.layers + self.outputs if each.relative_error > self.tolerance), None)

    def __bool__(self) -> bool:
        return self.first_difference is None

    def __repr__(self) -> str:
        from weightmap._text import aligned, printable

        rows = [("", "name", "shape", "error", "relative", "")]
        for kind, differences in (("layer", self.layers), ("output", self.outputs)):
            for name, shape, error, relative in differences:
                mark = "differs" if relative > self.tolerance else ""
                rows.append((kind, name, str(shape), f"{error:.1e}", f"{relative:.1e}", mark))
        verdict = "All agree within" if self else f"The first to differ is {self.first_difference!r}, by more than"
        return "\n".join(
            [*aligned(rows, numbers_from=3), printable(f"{verdict} {self.tolerance:g} of the largest value.")]
        )


def compare(model: Model | Path, reference: Any, x: Any, tolerance: float = 1e-4) -> Comparison:
    """Runs a container and a reference on `x`, and gives the error of each layer and output.

    `reference` is a Keras model, or another container, such as the one without `dtype`. Every layer's result is held in
    memory, so give a few examples. A layer that the conversion merged with others, or that gives text, is left out.
    """
    if not tolerance >= 0:
        raise ValueError(f"tolerance must be a number from 0, not {tolerance}")
    ours = _as_model(model, "the first argument must be a weightmap model or its path")
    arrays = ours._prepare(x)
    results = ours.predict(arrays, return_dict=True)
    if hasattr(reference, "layers"):
        from weightmap._keras_run import run_keras

        by_name = isinstance(x, Mapping) or is_data_frame(x)
        expected, outputs = run_keras(reference, arrays, ours.inputs, ours.outputs, by_name)
    else:
        other = _as_model(reference, "the reference must be a Keras model, a weightmap model or its path")
        by_layer = itertools.groupby(other._native.observe(other._prepare(x)), key=lambda pair: pair[0])
        expected = [list(operations)[-1] for _, operations in by_layer]
        named = other.predict(x, return_dict=True)
        outputs = [named[name] for name in (results if set(results) == set(named) else named)]
    if not any(each.size and (each.dtype.kind != "f" or np.isfinite(each).any()) for each in outputs):
        raise ValueError("the reference gives no finite value for this input, so agreeing with it would show nothing")
    if len(outputs) != len(results):
        raise ValueError(f"{ours.path}: has {len(results)} outputs, but the reference has {len(outputs)}")
    layers = _layer_differences(ours._native.observe(arrays), expected, tolerance)
    ends = [_difference(name, *pair) for name, *pair in zip(results, results.values(), outputs, strict=True)]
    return Comparison(tuple(layers), tuple(ends), tolerance)


def _as_model(model: Any, requirement: str) -> Model:
    if not isinstance(model, (Model, str, bytes, os.PathLike)):
        raise TypeError(f"{requirement}, not {type(model).__name__}")
    return model if isinstance(model, Model) else load(os.fsdecode(model))


def _layer_differences(found: _Observed, expected: _Observed, tolerance: float) -> Iterator[Difference]:
    by_layer = _by_layer(found, {name for name, _ in expected})
    numeric = [(name, values) for name, values in expected if values.dtype.kind in "biuf"]
    for position, (name, wanted) in enumerate(numeric):
        candidates = by_layer.get(name, [])
        nearest = _nearest(name, candidates, wanted, tolerance)
        if nearest is None:
            continue
        later = (_nearest(name, candidates, values, tolerance) for _, values in numeric[position + 1 :][:_MOST_MERGED])
        if nearest.relative_error <= tolerance or not any(each and each.relative_error <= tolerance for each in later):
            yield nearest


def _by_layer(found: _Observed, layers: set[str]) -> dict[str, list[Array]]:
    """An operation has its layer's path or, from a TensorFlow graph, a node's name with the layer among its scopes."""
    by_last_name = {path.rpartition("/")[2]: path for path in layers}
    by_layer: dict[str, list[Array]] = {}
    for name, values in found:
        scopes = [] if name in layers else name.split("/")[:-1]
        # Keras 3 numbers each scope.
        paths = {by_last_name.get(part) for scope in scopes for part in (scope, scope.rpartition("_")[0])}
        for path in {name, *paths} & layers:
            by_layer.setdefault(str(path), []).append(values)
    return by_layer


def _nearest(name: str, candidates: list[Array], wanted: Array, tolerance: float) -> Difference | None:
    """The conversion may have merged axes, or moved the channels last. None if no candidate has the right size."""
    best = None
    for values in reversed([each for each in candidates if each.size == wanted.size]):
        moved = (
            values.transpose(axes) for axes in itertools.permutations(range(min(values.ndim, 6))) if values.ndim <= 6
        )
        for form in itertools.chain(
            [values.reshape(wanted.shape)], (each for each in moved if each.shape == wanted.shape)
        ):
            difference = _difference(name, form, wanted)
            if difference.relative_error <= tolerance:
                return difference
            best = difference if best is None or difference.error < best.error else best
    return best


def _difference(name: str, found: Array, wanted: Array) -> Difference:
    if found.shape != wanted.shape:
        return Difference(name, wanted.shape, math.inf, math.inf)
    if found.dtype.kind == "O":
        texts = [each.decode(errors="surrogateescape") if isinstance(each, bytes) else each for each in wanted.flat]
        error = 0.0 if list(found.flat) == texts else math.inf
        return Difference(name, wanted.shape, error, error)
    a, b = found.astype(np.float64), wanted.astype(np.float64)
    unequal = (a != b) & ~(np.isnan(a) & np.isnan(b))
    error = float(np.nan_to_num(np.abs(a[unequal] - b[unequal]), nan=math.inf, posinf=math.inf).max(initial=0))
    # Ids and classes are right or wrong, however large they are.
    largest = float(np.abs(b[np.isfinite(b)]).max(initial=0)) if wanted.dtype.kind not in "biu" else 1.0
    return Difference(name, wanted.shape, error, error / largest if largest > 0 else math.inf if error else 0.0)
