#!/usr/bin/env python3
"""Check weightmap's predictions for the models of keras.applications: applications.py WEIGHTMAP [MODEL...]

Each model gets random weights, is saved by tf_keras (as HDF5) and by Keras 3 (as .keras), and goes through
`weightmap convert` and `weightmap predict`. Needs TensorFlow with both packages. Exits with 1 on a mismatch.
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

MODELS = [
    "ResNet50",
    "MobileNetV2",
    "MobileNetV3Small",
    "MobileNetV3Large",
    "EfficientNetB0",
    "DenseNet121",
    "InceptionV3",
    "Xception",
]
SUFFIXES = {"tf_keras": ".h5", "keras": ".keras"}
TAKE_PIXELS = ("MobileNetV3", "EfficientNet", "ConvNeXt")
TOLERANCE = 1e-4
LEAST_SENSITIVITY = 100 * TOLERANCE

Array = NDArray[np.float32]


def draw_images(rng: np.random.Generator, name: str, shape: tuple[int, ...], count: int) -> Array:
    """Noise, each image with a colour and contrast of its own, in the range that the model expects."""
    images = rng.normal(size=(count, *shape)) * rng.uniform(0.3, 0.6, (count, 1, 1, 1))
    images += rng.normal(0, 0.2, (count, 1, 1, 3))
    return np.asarray(images * 127.5 + 127.5 if name.startswith(TAKE_PIXELS) else images, np.float32)


def calibrate_layer(layer: Any, x: Any, rng: np.random.Generator) -> None:
    """Give a layer random parameters under which its output, for the input `x`, neither fades nor explodes."""
    if hasattr(layer, "moving_mean"):
        rows = np.asarray(x).reshape(-1, x.shape[-1])
        count = rows.shape[1]
        if layer.scale:
            layer.gamma.assign(rng.uniform(0.6, 1.2, count))
        layer.beta.assign(rng.normal(0.5, 0.3, count))
        layer.moving_mean.assign(rows.mean(0) + rows.std(0) * rng.normal(0, 0.1, count))
        layer.moving_variance.assign(rows.var(0) * rng.uniform(0.8, 1.25, count) + 0.01)
    elif hasattr(layer, "use_bias"):
        activation, layer.activation = layer.activation, lambda y: y
        spread = float(np.std(np.asarray(layer.call(x))))
        layer.activation = activation
        layer.weights[0].assign(layer.weights[0] / spread)
        if layer.use_bias:
            layer.bias.assign(rng.normal(0, 0.2, layer.bias.shape))
    elif hasattr(layer, "adapt_mean"):
        layer.adapt_mean.assign(rng.uniform(0.4, 0.6, layer.adapt_mean.shape))
        layer.adapt_variance.assign(rng.uniform(0.05, 0.1, layer.adapt_variance.shape))
        layer.finalize_state()


def calibrate(model: Any, images: Array, rng: np.random.Generator) -> None:
    """Calibrate each layer as one pass reaches it. With Keras's initial weights the output ignores the input."""

    def first_call(layer: Any, x: Any, **options: Any) -> Any:
        del layer.call
        calibrate_layer(layer, x, rng)
        return layer.call(x, **options)

    for layer in model.layers:
        if layer.weights:
            layer.call = partial(first_call, layer)
    model(images, training=False)


def predict(weightmap: str, source: Path, images: Array) -> Array:
    container, inputs, outputs = (source.with_name(name) for name in ("model.wmap", "inputs.npy", "outputs.npy"))
    np.save(inputs, images)
    run = partial(subprocess.run, check=True, stdout=subprocess.PIPE)
    run([weightmap, "convert", str(source), "-o", str(container), "--require-graph"])
    run([weightmap, "predict", str(container), "-i", str(inputs), "-o", str(outputs)])
    return np.asarray(np.load(outputs))


def check(weightmap: str, package: str, name: str) -> bool:
    keras = importlib.import_module(package)
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    model = getattr(keras.applications, name)(weights=None)
    shape = tuple(length or 224 for length in model.input_shape[1:])
    calibrate(model, draw_images(rng, name, shape, 2), rng)
    images = draw_images(rng, name, shape, 2)
    expected = np.asarray(model(images, training=False))
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "model" + SUFFIXES[package])
        model.save(source)
        found = predict(weightmap, source, images)
    error = float(np.abs(found - expected).max() / expected.max())
    # If the two images gave much the same output, a match would say little about the early layers.
    sensitivity = float(np.abs(expected[0] - expected[1]).max() / expected.max())
    passed = found.shape == expected.shape and error <= TOLERANCE and sensitivity >= LEAST_SENSITIVITY
    verdict = "ok" if passed else "FAILED"
    print(f"{package:9}{name:18}error {error:.1e}, between inputs {sensitivity:.1e}  {verdict}", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weightmap", help="the command to check")
    parser.add_argument("models", nargs="*", default=MODELS)
    arguments = parser.parse_args()
    results = [check(arguments.weightmap, package, name) for name in arguments.models for package in SUFFIXES]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
