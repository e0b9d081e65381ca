"""Runs the original model, to learn which axes may be open and what the converted model has to answer."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from weightmap._inputs import Array
from weightmap._live.inference import Inference, as_array
from weightmap._live.saving import trace
from weightmap._live.texts import seeded_texts

SEEDED_BATCH = 2
SEEDED_LENGTHS = (16, 64, 256)  # A convolutional network needs a least size, so each is tried in turn.
LARGE_EXAMPLE = 1_000_000  # Values.

#: An axis's number and its length in the example. Inputs that agree on both are resized together.
Axis = tuple[int, int]


@dataclass
class Trial:
    """Inputs, and the model's outputs for successive calls with them."""

    inputs: list[Array]
    results: list[list[Array]]


@dataclass
class Plan:
    """Shapes to trace the model with, and the trials that the result must pass."""

    specs: list[tf.TensorSpec]
    trials: list[Trial]


def plans_for(inference: Inference) -> list[Plan]:
    """From the plan with the most open axes to that with the fewest."""
    example = _example_trial(inference)
    specs, inputs = inference.specs, example.inputs
    # For each input, the axes that might be open.
    free = [
        {(axis, length) for axis, length in enumerate(array.shape) if inference.may_vary(spec, axis)}
        for spec, array in zip(specs, inputs, strict=True)
    ]
    every_axis = set().union(*free)
    resized = {axis: trial for axis in sorted(every_axis) if (trial := _resized_trial(inference, inputs, free, axis))}

    def plan(open_axes: set[Axis]) -> Plan:
        traced = [
            tf.TensorSpec([None if axis in open_axes & own else axis[1] for axis in enumerate(array.shape)], spec.dtype)
            for spec, array, own in zip(specs, inputs, free, strict=True)
        ]
        return Plan(traced, [example, *(trial for axis, trial in resized.items() if axis in open_axes)])

    is_declared = inference.shapes_are_declared and all(spec.shape.rank is not None for spec in specs)
    choices = [set(resized)]
    if is_declared:
        pairs = zip(specs, free, strict=True)
        declared_open = {axis for spec, own in pairs for axis in own if spec.shape[axis[0]] is None}
        choices = [declared_open | set(resized), declared_open]
    # Lengths that were made up for a seeded input must not end up as the container's.
    if inference.example is not None or not is_declared:
        batch = {axis for axis in choices[0] if axis[0] == 0}
        channels = {(x.ndim - 1, x.shape[-1]) for x in inputs if x.ndim > 1 and x.dtype.kind == "f"}
        choices += [choices[0] - channels, batch] + ([set()] if inference.example is not None else [])
    return [plan(axes) for position, axes in enumerate(choices) if axes not in choices[:position]]


def _example_trial(inference: Inference) -> Trial:
    """It has two calls, so that state which lasts from one to the next is checked too."""
    if inference.example is not None:
        return _run(inference, inference.example, calls=2)
    if any(spec.shape.rank is None for spec in inference.specs):
        raise ValueError(f"{inference.name}: an input has no rank; give example=")
    has_open_length = any(not spec.shape[1:].is_fully_defined() for spec in inference.specs if spec.shape.rank)
    failure = None
    for length, choice in itertools.product(SEEDED_LENGTHS[: None if has_open_length else 1], seeded_texts(inference)):
        random, texts = np.random.default_rng(0), itertools.cycle(choice)
        try:
            trial = _run(inference, [_seeded(random, spec, length, texts) for spec in inference.specs], calls=2)
        except (ValueError, tf.errors.OpError) as error:
            failure = error
            continue
        if not _is_degenerate(trial):
            return trial
    raise ValueError(f"{inference.name}: the model fails or gives NaN on a seeded input; give example=") from failure


def _is_degenerate(trial: Trial) -> bool:
    """Such results would prove nothing. TensorFlow gives them for an input that is smaller than a window."""
    return any(
        output.size == 0 or (output.dtype.kind != "O" and not np.isfinite(output).any()) for output in trial.results[0]
    )


def _seeded(random: np.random.Generator, spec: tf.TensorSpec, open_length: int, texts: Iterator[bytes]) -> Array:
    """Values that nearly any model takes: no negative ones, and as integers only what is both a token and a mask."""
    shape = [length or (open_length if axis else SEEDED_BATCH) for axis, length in enumerate(spec.shape)]
    if spec.dtype == tf.string:
        return np.array([next(texts) for _ in range(math.prod(shape))], object).reshape(shape)
    if spec.dtype.is_floating:
        values: Array = random.uniform(0, 1, shape)
    elif spec.dtype == tf.uint8:
        values = random.integers(0, 256, shape)
    else:
        values = random.integers(0, 2, shape)
        if len(shape) > 1:
            values[:, 0] = 1  # No sequence is masked whole.
    return np.asarray(values).astype(spec.dtype.as_numpy_dtype)


def _resized_trial(inference: Inference, inputs: list[Array], free: list[set[Axis]], axis: Axis) -> Trial | None:
    """A trial with another length on one axis; None if the model takes neither half nor double."""
    number, length = axis
    # Halving comes first only where doubling is costly. A length of 1 would prove little, as it broadcasts.
    double, half = [length * 2], [length // 2] if length >= 4 else []
    for other in half + double if sum(array.size for array in inputs) > LARGE_EXAMPLE else double + half:
        changed = [
            array.take(range(other), number, mode="wrap") if axis in own else array
            for array, own in zip(inputs, free, strict=True)
        ]
        try:
            trial = _run(inference, changed, calls=1)
        except Exception:  # A custom layer may raise anything for a shape that it does not take.
            continue
        if not _is_degenerate(trial):
            return trial
    return None


def _run(inference: Inference, inputs: list[Array], calls: int) -> Trial:
    """Calls the model, and then puts back what its variables held."""
    if inference.variables is None:
        specs = [tf.TensorSpec(array.shape, spec.dtype) for array, spec in zip(inputs, inference.specs, strict=True)]
        inference.variables = trace(inference, specs)[0].variables
    before: list[tuple[Any, Any]] = [(variable, variable.read_value()) for variable in inference.variables]
    try:
        tensors = [tf.constant(array, spec.dtype) for array, spec in zip(inputs, inference.specs, strict=True)]
        return Trial(inputs, [[as_array(output) for output in inference(tensors).values()] for _ in range(calls)])
    finally:
        for variable, value in before:
            variable.assign(value)
