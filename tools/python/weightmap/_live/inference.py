"""Gives a Keras model, a tf.Module or a tf.function one form: a function from named tensors to named tensors."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from weightmap._errors import UnsupportedError
from weightmap._inputs import Array, Port, prepare

_FUNCTION = tf.types.experimental.GenericFunction
_CONCRETE_FUNCTION = tf.types.experimental.ConcreteFunction


@dataclass
class Inference:
    """A model's computation outside training."""

    name: str
    function: Callable[..., Any]
    #: The positional and the keyword arguments of `function`, with a TensorSpec in the place of each input.
    arguments: tuple[Sequence[Any], Mapping[str, Any]]
    input_names: list[str]
    #: Whether the model states its inputs' shapes. If not, the specs have those of one call.
    shapes_are_declared: bool
    example: list[Array] | None = None
    #: For outputs that are not in a dict.
    output_names: Sequence[str] = ()
    keras_model: Any = None
    #: Every variable that the function reads or writes, once it has been traced.
    variables: Sequence[tf.Variable] | None = None

    @property
    def specs(self) -> list[tf.TensorSpec]:
        return [leaf for leaf in tf.nest.flatten(self.arguments) if isinstance(leaf, tf.TensorSpec)]

    def may_vary(self, spec: tf.TensorSpec, axis: int) -> bool:
        """Keras takes any batch size, though a Sequential without an Input declares that of its first call."""
        if not self.shapes_are_declared or spec.shape.rank is None:
            return True
        return spec.shape[axis] is None or (axis == 0 and self.keras_model is not None)

    def __call__(self, inputs: Sequence[tf.Tensor]) -> dict[str, tf.Tensor]:
        remaining = iter(inputs)
        positional, keywords = tf.nest.map_structure(
            lambda leaf: next(remaining) if isinstance(leaf, tf.TensorSpec) else leaf, self.arguments
        )
        result = self.function(*positional, **keywords)
        leaves = [(path, leaf) for path, leaf in _leaves(result) if leaf is not None]
        if not leaves or any(isinstance(leaf, (tf.RaggedTensor, tf.SparseTensor)) for _, leaf in leaves):
            raise UnsupportedError(f"{self.name}: a model must return dense tensors, not {type(result).__name__}")
        stated = self.output_names if len(self.output_names) == len(leaves) else ()
        names = _names([path for path, _ in leaves], stated, "output")
        return {name: tf.convert_to_tensor(leaf) for name, (_, leaf) in zip(names, leaves, strict=True)}


def inference_of(model: Any, example: Any, signature: str | None) -> Inference:
    # tf.keras, tf_keras and Keras 3 have no base class in common.
    if signature is None and hasattr(model, "get_weights") and hasattr(model, "build"):
        inference = _of_keras_model(model, example)
    else:
        inference = _of_function(*_function_to_convert(model, signature), example)
    for name, spec in zip(inference.input_names, inference.specs, strict=True):
        if not (spec.dtype.is_floating or spec.dtype.is_integer or spec.dtype.is_bool):
            raise UnsupportedError(
                f"{inference.name}: input {name!r} is of type {spec.dtype.name}, and inputs must be real numbers; "
                "convert the part of the model that follows its preprocessing"
            )
    if example is not None and inference.example is None:
        inference.example = _example_for_specs(inference, example)
    return inference


def _of_keras_model(model: Any, example: Any) -> Inference:
    def call(*positional: Any, **keywords: Any) -> Any:
        return model(*positional, **keywords, training=False)

    # A Sequential of Keras 3 keeps its graph in an inner model.
    graph = getattr(model, "_functional", None) or model
    if getattr(graph, "inputs", None) and getattr(graph, "outputs", None):
        inputs = graph.input
        if isinstance(inputs, (list, tuple)) and len(inputs) == 1 and graph is not model:
            inputs = inputs[0]
        specs = tf.nest.map_structure(_spec_of_keras_input, inputs)
        layer_names = [tensor._keras_history[0].name for tensor in tf.nest.flatten(inputs)]
        names = _names([path for path, _ in _leaves(specs)], layer_names, "input")
        inference = Inference(model.name, call, ([specs], {}), names, shapes_are_declared=True)
        inference.output_names = graph.output_names or ()
    elif example is not None:
        inference = _from_example(model.name, call, _required_parameters(model.call), example)
    else:
        inference = _from_arguments(model.name, call, _last_arguments(model), model.call, shapes_are_declared=False)
    inference.keras_model = model
    return inference


def _spec_of_keras_input(tensor: Any) -> tf.TensorSpec:
    composite = isinstance(getattr(tensor, "type_spec", None), (tf.RaggedTensorSpec, tf.SparseTensorSpec))
    if composite or getattr(tensor, "sparse", False) or getattr(tensor, "ragged", False):
        raise UnsupportedError(f"input {tensor.name!r} is sparse or ragged, and inputs must be dense")
    return tf.TensorSpec(tensor.shape, tensor.dtype)


def _last_arguments(model: Any) -> tuple[Sequence[Any], Mapping[str, Any]]:
    """What a subclassed model remembers of the call that built it."""
    if hasattr(model, "save_spec"):  # Keras 2
        if arguments := model.save_spec(dynamic_batch=True):
            return arguments[0], {key: value for key, value in arguments[1].items() if key != "training"}
    elif shape := (model.get_build_config() or {}).get("input_shape"):  # Keras 3 keeps no dtypes.
        return [_specs_of_shapes(shape, model.input_dtype)], {}
    raise ValueError(f"{model.name}: the model does not tell the shapes of its inputs; give example=")


def _specs_of_shapes(shapes: Any, dtype: str) -> Any:
    if isinstance(shapes, Mapping):
        return {key: _specs_of_shapes(shape, dtype) for key, shape in shapes.items()}
    if all(length is None or isinstance(length, int) for length in shapes):
        return tf.TensorSpec(shapes, dtype)
    return [_specs_of_shapes(shape, dtype) for shape in shapes]


def _function_to_convert(model: Any, signature: str | None) -> tuple[str, Any]:
    """A name for the model, and the function that it stands for."""
    if isinstance(model, (_FUNCTION, _CONCRETE_FUNCTION)):
        if signature is not None:
            raise ValueError("signature= chooses among a module's functions, but a function was given")
        return getattr(model, "__name__", "function"), model
    name = model.name if isinstance(model, tf.Module) else "model"
    signatures = dict(getattr(model, "signatures", {}))
    owners = [*reversed(type(model).__mro__), model]
    methods = {key for owner in owners for key, value in vars(owner).items() if isinstance(value, _FUNCTION)}
    functions = {key: getattr(model, key) for key in sorted(methods)} | signatures
    if signature is None:
        if "serving_default" in signatures:
            return name, signatures["serving_default"]
        if callable(model):
            return name, model.__call__
        if len(functions) == 1:
            return name, next(iter(functions.values()))
    if signature not in functions:
        cause = "cannot be called" if signature is None else f"has no function {signature!r}"
        raise ValueError(f"{name}: the module {cause}; give signature= one of {list(functions)}, or pass a tf.function")
    return name, functions[signature]


def _of_function(name: str, function: Any, example: Any) -> Inference:
    if isinstance(function, _CONCRETE_FUNCTION):
        positional, keywords = function.structured_input_signature
        if keywords.get("training") is True:
            raise ValueError(f"{name}: the function was traced with training=True")
        if isinstance(keywords.get("training"), tf.TensorSpec):
            keywords = keywords | {"training": tf.constant(False)}
        return _from_arguments(name, function, (positional, keywords), None, shapes_are_declared=True)

    specs = getattr(function, "input_signature", None)
    parameters = inspect.signature(function).parameters
    if "training" not in parameters:
        call = function
    else:
        # A tf.function with an input signature may refuse any argument that the signature lacks.
        plain = function if specs is None else function.python_function

        def call(*positional: Any, **keywords: Any) -> Any:
            return plain(*positional, **keywords, training=False)

    if specs is not None:
        if "training" in list(parameters)[: len(specs)]:
            keywords = {key: spec for key, spec in zip(parameters, specs, strict=False) if key != "training"}
            return _from_arguments(name, call, ([], keywords), function, shapes_are_declared=True)
        return _from_arguments(name, call, (specs, {}), function, shapes_are_declared=True)
    if example is None:
        raise ValueError(f"{name}: the function has no input_signature; give example=")
    return _from_example(name, call, _required_parameters(function), example)


def _required_parameters(function: Any) -> list[str]:
    return [
        parameter.name
        for parameter in inspect.signature(function).parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        and parameter.name not in ("self", "training")
    ]


def _from_arguments(name: str, call: Any, arguments: Any, described_by: Any, *, shapes_are_declared: bool) -> Inference:
    """The parameters of `described_by` name the inputs whose specs have no names."""
    parameters = [] if described_by is None else list(inspect.signature(described_by).parameters)
    paths, stated = [], []
    for (_, argument, *path), leaf in _leaves(arguments):
        if isinstance(leaf, tf.TensorSpec):
            parameter = parameters[argument] if isinstance(argument, int) and argument < len(parameters) else argument
            paths.append(tuple(path))
            stated.append((shapes_are_declared and leaf.name) or "_".join(map(str, [parameter, *path])))
        elif isinstance(leaf, tf.TypeSpec):
            raise UnsupportedError(f"{name}: an input is a {type(leaf).__name__}, and inputs must be dense tensors")
    return Inference(name, call, arguments, _names(paths, stated, "input"), shapes_are_declared)


def _from_example(name: str, call: Any, parameters: list[str], example: Any) -> Inference:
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
    for (position, *path), _ in _leaves(tensors):
        paths.append(tuple(path))
        stated.append("_".join(map(str, [(parameters or ["input"])[position], *path])))
    specs = tf.nest.map_structure(lambda tensor: tf.TensorSpec(tensor.shape, tensor.dtype), tensors)
    arrays = [np.asarray(tensor) for tensor in tf.nest.flatten(tensors)]
    return Inference(name, call, (specs, {}), _names(paths, stated, "input"), False, arrays)


def _as_tensors(value: Any) -> Any:
    """Keeps dicts, and lists of arrays; a nested list of numbers becomes one tensor."""
    if isinstance(value, Mapping):
        return {key: _as_tensors(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)) and not all(np.isscalar(leaf) for leaf in tf.nest.flatten(value)):
        items = [_as_tensors(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    tensor = tf.convert_to_tensor(value)
    # NumPy makes float64 unless told otherwise, and models rarely take it.
    return tf.cast(tensor, tf.float32) if tensor.dtype == tf.float64 else tensor


def _example_for_specs(inference: Inference, example: Any) -> list[Array]:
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


def _leaves(structure: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each leaf after the keys and positions that lead to it. Dicts are sorted, as by Keras and `tf.nest`."""
    if isinstance(structure, Mapping):
        items: list[tuple[Any, Any]] = [(str(key), structure[key]) for key in sorted(structure)]
    elif isinstance(structure, (list, tuple)):
        items = list(structure._asdict().items() if hasattr(structure, "_asdict") else enumerate(structure))
    else:
        yield path, structure
        return
    for key, item in items:
        yield from _leaves(item, (*path, key))


def _names(paths: list[tuple[Any, ...]], stated: Sequence[str], stem: str) -> list[str]:
    """A distinct name for each leaf: its keys if it lies in a dict, else its stated name, else a numbered `stem`."""
    names: list[str] = []
    for position, path in enumerate(paths):
        if any(isinstance(key, str) for key in path):
            wanted = "_".join(map(str, path))
        elif stated and not stated[position][:1].isdigit():
            wanted = stated[position]
        else:
            wanted = f"{stem}_{position}"
        name, repeats = wanted, 0
        while name in names:
            repeats += 1
            name = f"{wanted}_{repeats}"
        names.append(name)
    return names
