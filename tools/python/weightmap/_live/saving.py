"""Traces a model, and saves the trace as a SavedModel for the converter."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from weightmap._live.inference import Inference

SIGNATURE = "serving_default"


def trace(inference: Inference, specs: list[tf.TensorSpec]) -> tuple[Any, list[str]]:
    """Returns a concrete function with numbered inputs and outputs, and the outputs' real names."""
    output_names: list[str] = []

    def serve(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = inference(inputs)
        output_names[:] = outputs
        return {f"output_{position}": output for position, output in enumerate(outputs.values())}

    numbered = [tf.TensorSpec(spec.shape, spec.dtype, f"input_{position}") for position, spec in enumerate(specs)]
    return tf.function(serve).get_concrete_function(*numbered), output_names


def tables_of(function: Any) -> list[Any]:
    """The lookup tables that a concrete function uses. A table's handle knows its owner."""
    owners = [getattr(handle, "_parent_trackable", None) for handle in function.captured_inputs]
    return [owner() for owner in owners if owner is not None]


def save_traced(inference: Inference, function: Any, output_names: list[str], folder: Path) -> list[str]:
    """Saves only what `function` uses, and returns the converter's options that keep the order of its ports."""
    root = tf.Module()
    # A Keras model's weights come first, in the order of `get_weights()`. Keras 3 wraps TensorFlow's variables.
    keras_weights = getattr(inference.keras_model, "weights", ())
    weights = [weight if isinstance(weight, tf.Variable) else weight.value for weight in keras_weights]
    root.weights = list({id(variable): variable for variable in (*weights, *function.variables)}.values())
    root.tables = tables_of(function)  # TensorFlow saves a lookup table only if an object holds it.
    shutil.rmtree(folder, ignore_errors=True)
    tf.saved_model.save(root, str(folder), signatures={SIGNATURE: function})
    _name_ports(folder / "saved_model.pb", inference.input_names, output_names)
    return [
        f"--signature={SIGNATURE}",
        *(f"--input-node={name}" for name in inference.input_names),
        *(f"--output-node={name}" for name in output_names),
    ]


def _name_ports(path: Path, input_names: list[str], output_names: list[str]) -> None:
    """Done after saving, because tracing refuses or changes names that could not be a node's, such as "Sepal width"."""
    saved = saved_model_pb2.SavedModel.FromString(path.read_bytes())
    signature = saved.meta_graphs[0].signature_def[SIGNATURE]
    for ports, stem, names in ((signature.inputs, "input", input_names), (signature.outputs, "output", output_names)):
        tensors = [ports[f"{stem}_{position}"].SerializeToString() for position in range(len(names))]
        ports.clear()
        for name, tensor in zip(names, tensors, strict=True):
            ports[name].ParseFromString(tensor)
    path.write_bytes(saved.SerializeToString())
