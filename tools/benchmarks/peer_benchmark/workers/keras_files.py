"""What the workers need to know of Keras's files."""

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


def traced(model: Any, batch: int) -> Any:
    """The model as a tf.function of static shapes, whose inputs sort by name into the model's order."""
    import tensorflow as tf

    specs = [tf.TensorSpec((batch, *x.shape[1:]), x.dtype, f"input_{i}") for i, x in enumerate(model.inputs)]
    return tf.function(lambda *xs: model(list(xs) if len(xs) > 1 else xs[0], training=False), input_signature=specs)
