#!/usr/bin/env python3
"""Check weightmap's predictions for the smallest model of each family of keras.applications.

    applications.py save FOLDER [MODEL...]              needs TensorFlow, tf_keras and Keras 3
    applications.py check FOLDER WEIGHTMAP [MODEL...]   needs only NumPy, and exits with 1 on a mismatch

`save` gives each model random weights, and keeps it in FOLDER with Keras's outputs: from tf_keras as HDF5, and from
Keras 3 as .keras. It skips those that are there. `check` takes each through `weightmap convert` and `predict`.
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

# The least side of an image that each takes.
SIDES = {
    "ConvNeXtTiny": 32,
    "DenseNet121": 32,
    "EfficientNetB0": 32,
    "EfficientNetV2B0": 32,
    "InceptionResNetV2": 75,
    "InceptionV3": 75,
    "MobileNet": 32,
    "MobileNetV2": 32,
    "MobileNetV3Small": 32,
    "NASNetMobile": 32,
    "RegNetX002": 32,
    "RegNetY002": 32,
    "ResNet50": 32,
    "ResNet50V2": 32,
    "ResNetRS50": 32,
    "VGG16": 32,
    "VGG19": 32,
    "Xception": 71,
}
SUFFIXES = {"tf_keras": ".h5", "keras": ".keras"}
ONLY_IN_TF_KERAS = ("RegNet", "ResNetRS")
TAKE_PIXELS = ("MobileNetV3", "EfficientNet", "ConvNeXt", "RegNet", "ResNetRS")
CALIBRATION_IMAGES = 16  # The last layers see one cell of each, and take their statistics from that.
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
    elif hasattr(layer, "gamma"):  # LayerNormalization, and LayerScale, which starts out at 1e-6.
        layer.gamma.assign(rng.uniform(0.6, 1.2, layer.gamma.shape))
        if hasattr(layer, "beta"):
            layer.beta.assign(rng.normal(0, 0.2, layer.beta.shape))


def calibrate(model: Any, images: Array, rng: np.random.Generator) -> None:
    """Calibrate each layer as one pass reaches it. With Keras's initial weights the output ignores the input."""

    def first_call(layer: Any, x: Any, **options: Any) -> Any:
        del layer.call
        calibrate_layer(layer, x, rng)
        return layer.call(x, **options)

    for layer in model._flatten_layers():
        if layer.weights and not hasattr(layer, "layers"):
            layer.call = partial(first_call, layer)
    model(images, training=False)


def save(folder: Path, package: str, name: str) -> None:
    if (folder / "outputs.npy").exists():
        return
    keras = importlib.import_module(package)
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    shape = (SIDES[name], SIDES[name], 3)
    model = getattr(keras.applications, name)(weights=None, input_shape=shape)
    calibrate(model, draw_images(rng, name, shape, CALIBRATION_IMAGES), rng)
    images = draw_images(rng, name, shape, 2)
    folder.mkdir(parents=True, exist_ok=True)
    model.save(folder / f"model{SUFFIXES[package]}")
    np.save(folder / "inputs.npy", images)
    np.save(folder / "outputs.npy", np.asarray(model(images, training=False)))
    print("saved", folder, flush=True)


def predict(weightmap: str, source: Path, inputs: Path) -> Array:
    run = partial(subprocess.run, check=True, stdout=subprocess.PIPE)
    with tempfile.TemporaryDirectory() as scratch:
        container, outputs = Path(scratch, "model.wmap"), Path(scratch, "outputs.npy")
        run([weightmap, "convert", source, "-o", container, "--require-graph"])
        run([weightmap, "predict", container, "-i", inputs, "-o", outputs])
        return np.asarray(np.load(outputs))


def check(weightmap: str, folder: Path, package: str, name: str) -> bool:
    label = f"{package:9}{name:18}"
    try:
        expected = np.load(folder / "outputs.npy")
        found = predict(weightmap, folder / f"model{SUFFIXES[package]}", folder / "inputs.npy")
    except (FileNotFoundError, subprocess.CalledProcessError) as failure:
        print(f"{label}FAILED: {failure}", flush=True)
        return False
    error = float(np.abs(found - expected).max() / expected.max())
    # If the two images gave much the same output, a match would say little about the early layers.
    sensitivity = float(np.abs(expected[0] - expected[1]).max() / expected.max())
    passed = found.shape == expected.shape and error <= TOLERANCE and sensitivity >= LEAST_SENSITIVITY
    print(f"{label}error {error:.1e}, between inputs {sensitivity:.1e}  {'ok' if passed else 'FAILED'}", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    steps = parser.add_subparsers(dest="step", required=True)
    for step in ("save", "check"):
        step_parser = steps.add_parser(step)
        step_parser.add_argument("folder", type=Path)
        if step == "check":
            step_parser.add_argument("weightmap", help="the command to check")
        step_parser.add_argument("models", nargs="*", default=list(SIDES))
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.models if name not in SIDES]:
        parser.error(f"unknown model {unknown[0]}; choose from {', '.join(SIDES)}")
    cases = [
        (arguments.folder / package / name, package, name)
        for name in arguments.models
        for package in SUFFIXES
        if package == "tf_keras" or not name.startswith(ONLY_IN_TF_KERAS)
    ]
    if arguments.step == "save":
        for case in cases:
            save(*case)
        return 0
    results = [check(arguments.weightmap, *case) for case in cases]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
