#!/usr/bin/env python3
"""Saves the models that `graphs` times, each as a .keras file and by export(), under both generations of Keras.

    save_exports.py WORKLOADS

WORKLOADS must hold speech, resnet50 and mobilenet_v2 from make_workloads.py; encoder_128 is built here. Each
NAME/keras2 and NAME/keras3 gets model.keras, export/, an input and Keras's output. Needs TensorFlow and tf_keras.
"""

import argparse
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tf_keras

TOKENS, VOCABULARY, WIDTH, HEADS, BLOCKS = 128, 30_000, 384, 12, 6


def encoder(generation: Any) -> Any:
    """A transformer encoder of MiniLM's size."""
    layers = generation.layers
    ids = generation.Input((TOKENS,), dtype="int32")
    x = layers.Embedding(VOCABULARY, WIDTH)(ids)
    for _ in range(BLOCKS):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(HEADS, WIDTH // HEADS)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(WIDTH)(layers.Dense(4 * WIDTH, "gelu")(x)))
    return generation.Model(ids, layers.GlobalAveragePooling1D()(x))


def speech(generation: Any, saved: Any) -> Any:
    """Built anew, because Keras 3 does not load the config of Keras 2's LSTM."""
    layers = generation.layers

    def clipped(x: Any) -> Any:
        return layers.ReLU(max_value=20.0)(layers.Dense(2048)(x))

    frames = generation.Input(saved.input_shape[1:], name="frames")
    x = layers.LSTM(2048, return_sequences=True, recurrent_initializer="zeros")(clipped(clipped(clipped(frames))))
    model = generation.Model(frames, layers.Dense(29, "softmax")(clipped(x)))
    model.set_weights(saved.get_weights())
    return model


def build(generation: Any, folder: Path) -> tuple[Any, Any]:
    """The model of that folder's name, and an input for it."""
    if folder.name == "encoder_128":
        return encoder(generation), np.random.default_rng(0).integers(1, VOCABULARY, (1, TOKENS), "i4")
    saved, x = tf_keras.models.load_model(folder / "model.h5", compile=False), np.load(folder / "input_0.npy")
    if folder.name == "speech":
        return speech(generation, saved), x
    applications = generation.applications
    model = (applications.ResNet50 if folder.name == "resnet50" else applications.MobileNetV2)(weights=None)
    model.set_weights(saved.get_weights())
    return model, x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", type=Path)
    workloads = parser.parse_args().workloads
    for name in ("speech", "resnet50", "mobilenet_v2", "encoder_128"):
        for label, generation in (("keras2", tf_keras), ("keras3", keras)):
            generation.backend.clear_session()
            generation.utils.set_random_seed(0)
            model, x = build(generation, workloads / name)
            folder = workloads / name / label
            folder.mkdir(parents=True, exist_ok=True)
            np.save(folder / "input_0.npy", x)
            np.save(folder / "output_0.npy", model(x, training=False).numpy())
            model.save(str(folder / "model.keras"))
            model.export(str(folder / "export"))


if __name__ == "__main__":
    main()
