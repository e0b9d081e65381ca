"""Finds a function's inputs and their names, in the specs that it declares or in the user's example."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from weightmap._errors import UnsupportedError
from weightmap._inputs import Array, Port, is_data_frame, prepare
from weightmap._live.inference import Inference, as_array, leaves_of, names_of_leaves


def required_parameters(function: Any) -> list[str]:
    return [
        parameter.name
        for parameter in inspect.signature(function).parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        and parameter.name not in ("self", "training")
    ]


def from_arguments(name: str, call: Any, arguments: Any, described_by: Any, *, shapes_are_declared: bool) -> Inference:
    """The parameters of `described_by` name the inputs whose specs have no names."""
    parameters = [] if described_by is None else list(inspect.signature(described_by).parameters)
    paths, stated = [], []
    for (_, argument, *path), leaf in leaves_of(arguments):
        if isinstance(leaf, tf.TensorSpec):
            parameter = parameters[argument] if isinstance(argument, int) and argument < len(parameters) else argument
            paths.append(tuple(path))
            stated.append((shapes_are_declared and leaf.name) or "_".join(map(str, [parameter, *path])))
        elif isinstance(leaf, tf.TypeSpec):
            raise UnsupportedError(f"{name}: an input is a {type(leaf).__name__}, and inputs must be dense tensors")
    return Inference(name, call, arguments, names_of_leaves(paths, stated, "input"), shapes_are_declared)


def from_example(name: str, call: Any, parameters: list[str], example: Any) -> Inference:
    if is_data_frame(example):
        example = {column: np.asarray(example[column]) for column in example.columns}
    if len(parameters) <= 1:
        values = [example]
    elif isinstance(example, Mapping) and set(example) == set(parameters):
        values = [example[parameter] for parameter in parameters]
    elif isinstance(example, (list, tuple)) and len(example) == len(parameters):
        values = list(example)
    else:
        raise ValueError(f"{name}: example= must be a list or a dict with a value for each of {parameters}")
    tensors = [_as_tensors(value) for value in values]
    paths, stated = [], []
    for (position, *path), _ in leaves_of(tensors):
        paths.append(tuple(path))
        stated.append("_".join(map(str, [(parameters or ["input"])[position], *path])))
    specs = tf.nest.map_structure(lambda tensor: tf.TensorSpec(tensor.shape, tensor.dtype), tensors)
    arrays = [as_array(tensor) for tensor in tf.nest.flatten(tensors)]
    return Inference(name, call, (specs, {}), names_of_leaves(paths, stated, "input"), False, arrays)


def _as_tensors(value: Any) -> Any:
    """Keeps dicts, and lists of arrays; a nested list of numbers or strings becomes one tensor."""
    if isinstance(value, Mapping):
        return {key: _as_tensors(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)) and not all(np.isscalar(leaf) for leaf in tf.nest.flatten(value)):
        items = [_as_tensors(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    is_numpy_text = isinstance(value, np.ndarray) and value.dtype.kind == "T"  # TensorFlow lacks StringDType.
    tensor = tf.convert_to_tensor(value.astype(object) if is_numpy_text else value)
    # NumPy makes float64 unless told otherwise, and models rarely take it.
    return tf.cast(tensor, tf.float32) if tensor.dtype == tf.float64 else tensor


def example_for_specs(inference: Inference, example: Any) -> list[Array]:
    specs = inference.specs
    ports = [
        Port(name, spec.dtype.name, tuple(spec.shape) if spec.shape.rank is not None else (None,))
        for name, spec in zip(inference.input_names, specs, strict=True)
    ]
    arrays = prepare(example, ports)
    for port, spec, array in zip(ports, specs, arrays, strict=True):
        if spec.shape.rank not in (None, array.ndim) or not all(
            inference.may_vary(spec, axis) or length == spec.shape[axis] for axis, length in enumerate(array.shape)
        ):
            raise ValueError(f"{inference.name}: input {port.name!r} is {port.shape}, but its example {array.shape}")
    return [array.astype(spec.dtype.as_numpy_dtype) for array, spec in zip(arrays, specs, strict=True)]
