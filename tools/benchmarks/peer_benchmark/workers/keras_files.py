"""What the workers need to know of Keras's files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any


def weight_datasets(file: Any) -> dict[str, Any]:
    """The datasets of an open h5py file, without the optimizer's."""
    import h5py

    found = {}

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            found[name] = item

    file.get("model_weights", file).visititems(visit)
    return found


def load_model(path: Path) -> Any:
    import tf_keras

    return tf_keras.models.load_model(path, compile=False)


def load_function(path: Path) -> Callable[..., Any]:
    """From the inputs, in order, to the first output. A folder is a SavedModel, whose signature runs."""
    import tensorflow as tf

    if not path.is_dir():
        model = load_model(path)
        return lambda *xs: model(list(xs) if len(xs) > 1 else xs[0], training=False)
    saved = tf.saved_model.load(str(path))

    def call(*xs: Any) -> Any:
        signature = saved.signatures["serving_default"]
        outputs = signature(**dict(zip(sorted(signature.structured_input_signature[1]), xs, strict=True)))
        return outputs[min(outputs)]

    return call


def traced(function: Callable[..., Any], workload: Path, batch: int) -> Any:
    """A tf.function of static shapes, whose inputs sort by name into the model's order."""
    import numpy as np
    import tensorflow as tf

    examples = [np.load(path) for path in sorted(workload.glob("input_*.npy"))]
    specs = [tf.TensorSpec((batch, *x.shape[1:]), x.dtype, f"input_{i}") for i, x in enumerate(examples)]
    return tf.function(function, input_signature=specs, autograph=False)
