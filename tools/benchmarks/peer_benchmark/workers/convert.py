"""Converts a workload's files to one format, and reports the time that it took without the imports."""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from peer_benchmark.workers.keras_files import load_model, traced, weight_datasets
from peer_benchmark.workers.runtimes import litert_cached

Convert = Callable[[Path, Path], None]  # From a file, into a folder.


def to_wmap(batch: int, dtype: Any = None) -> Convert:
    import weightmap

    def convert(source: Path, folder: Path) -> None:
        weightmap.convert(source, folder / f"{source.stem}.wmap", dtype=dtype)

    return convert


def to_safetensors(batch: int) -> Convert:
    import h5py
    from safetensors.numpy import save_file

    def convert(source: Path, folder: Path) -> None:
        with h5py.File(source) as file:
            arrays = {name: dataset[()] for name, dataset in weight_datasets(file).items()}
        save_file(arrays, folder / f"{source.stem}.safetensors")

    return convert


def to_tflite(batch: int) -> Convert:
    import tensorflow as tf
    import tf_keras

    def convert(source: Path, folder: Path) -> None:
        tf_keras.backend.clear_session()
        function = traced(load_model(source), batch).get_concrete_function()
        converted = tf.lite.TFLiteConverter.from_concrete_functions([function]).convert()
        (folder / f"{source.stem}.tflite").write_bytes(converted)

    return convert


def to_cached_tflite(batch: int) -> Convert:
    load = litert_cached({"threads": 1})

    def convert(source: Path, folder: Path) -> None:
        load(Path(shutil.copy(source, folder)))  # The first load writes the packed weights.

    return convert


def to_onnx(batch: int) -> Convert:
    import tf2onnx
    import tf_keras

    def convert(source: Path, folder: Path) -> None:
        tf_keras.backend.clear_session()
        function = traced(load_model(source), batch)
        output = str(folder / f"{source.stem}.onnx")
        tf2onnx.convert.from_function(function, function.input_signature, opset=17, output_path=output)

    return convert


def to_optimised_onnx(batch: int, prepacked: bool) -> Convert:
    import onnxruntime

    def convert(source: Path, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = str(folder / source.name)
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", f"{source.stem}.data"
        )
        packing = "save_external_prepacked_constant_initializers" if prepacked else "disable_prepacking"
        options.add_session_config_entry(f"session.{packing}", "1")
        onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])

    return convert


CONVERTERS: dict[str, Callable[[int], Convert]] = {
    "wmap": to_wmap,
    "wmap-f16": partial(to_wmap, dtype="f16"),
    "wmap-bf16": partial(to_wmap, dtype="bf16"),
    "safetensors": to_safetensors,
    "tflite": to_tflite,
    "tflite-cached": to_cached_tflite,
    "onnx": to_onnx,
    "onnx-mapped": partial(to_optimised_onnx, prepacked=False),
    "onnx-packed": partial(to_optimised_onnx, prepacked=True),
}


def main(job: dict[str, Any]) -> dict[str, float]:
    convert = CONVERTERS[job["format"]](job["batch"])
    folder = Path(job["folder"])
    start = time.perf_counter()
    for source in job["sources"]:
        convert(Path(source), folder)
    # weightmap syncs what it writes, and a dirty page could not be evicted for the cold samples.
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
    return {"seconds": time.perf_counter() - start}


if __name__ == "__main__":
    print(json.dumps(main(json.loads(sys.argv[1]))))
