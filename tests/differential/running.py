"""Runs a model in any Keras, from NumPy arrays to NumPy arrays."""

import arguments
import numpy as np
import tensorflow as tf


def as_list(result):
    return list(result) if isinstance(result, (list, tuple)) else [result]


def lone(items):
    return items if len(items) > 1 else items[0]


def as_array(tensor):
    array = np.asarray(tensor)
    if array.dtype.kind in "OS":
        return np.array([each.decode() for each in array.flat], dtype=str).reshape(array.shape)
    return array


def as_tensor(array):
    return tf.constant(array.astype(object) if array.dtype.kind == "U" else array) if tf.executing_eagerly() else array


def predict(model, arrays):
    return [as_array(each) for each in as_list(model.predict_on_batch(lone([as_tensor(each) for each in arrays])))]


def call(model, arrays):
    """Eagerly where the release can, which is much quicker than the tracing that `predict` starts with."""
    if not tf.executing_eagerly():
        return predict(model, arrays)
    return [as_array(each) for each in as_list(model(lone([as_tensor(each) for each in arrays]), training=False))]


def clear_session(keras):
    """Keras 3 would also collect garbage, which takes longer than most cases."""
    takes_option = any(each.name == "free_memory" for each in arguments.parameters_of(keras.backend.clear_session))
    keras.backend.clear_session(**({"free_memory": False} if takes_option else {}))
