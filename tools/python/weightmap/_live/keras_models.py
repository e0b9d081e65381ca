"""The inference of a Keras model, of either generation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from weightmap._errors import UnsupportedError
from weightmap._live.arguments import from_arguments, from_example, required_parameters
from weightmap._live.inference import Inference, leaves_of, names_of_leaves


def inference_of_keras_model(model: Any, example: Any) -> Inference:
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
        names = names_of_leaves([path for path, _ in leaves_of(specs)], layer_names, "input")
        inference = Inference(model.name, call, ([specs], {}), names, shapes_are_declared=True)
        inference.output_names = graph.output_names or ()
    elif example is not None:
        inference = from_example(model.name, call, required_parameters(model.call), example)
    else:
        inference = from_arguments(model.name, call, _last_arguments(model), model.call, shapes_are_declared=False)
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
