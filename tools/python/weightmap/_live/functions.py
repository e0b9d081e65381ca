"""The inference of a tf.function, or of one that a module holds."""

from __future__ import annotations

import inspect
from typing import Any

import tensorflow as tf

from weightmap._live.arguments import from_arguments, from_example, required_parameters
from weightmap._live.inference import Inference

_FUNCTION = tf.types.experimental.GenericFunction
_CONCRETE_FUNCTION = tf.types.experimental.ConcreteFunction


def function_to_convert(model: Any, signature: str | None) -> tuple[str, Any]:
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


def inference_of_function(name: str, function: Any, example: Any) -> Inference:
    if isinstance(function, _CONCRETE_FUNCTION):
        positional, keywords = function.structured_input_signature
        if keywords.get("training") is True:
            raise ValueError(f"{name}: the function was traced with training=True")
        if isinstance(keywords.get("training"), tf.TensorSpec):
            keywords = keywords | {"training": tf.constant(False)}
        return from_arguments(name, function, (positional, keywords), None, shapes_are_declared=True)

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
            return from_arguments(name, call, ([], keywords), function, shapes_are_declared=True)
        return from_arguments(name, call, (specs, {}), function, shapes_are_declared=True)
    if example is None:
        raise ValueError(f"{name}: the function has no input_signature; give example=")
    return from_example(name, call, required_parameters(function), example)
