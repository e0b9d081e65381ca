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

from peer_benchmark.catalog import THREADS
from peer_benchmark.workers.keras_files import load_function, traced, weight_datasets
from peer_benchmark.workers.runtimes import Job, litert_cached, openvino

Convert = Callable[[Path, Path], None]  # From a file, into a folder.


def to_wmap(job: Job, dtype: Any = None) -> Convert:
    import weightmap

    def convert(source: Path, folder: Path) -> None:
        weightmap.convert(source, folder / f"{source.stem}.wmap", dtype=dtype)

    return convert


def to_safetensors(job: Job) -> Convert:
    import h5py
    from safetensors.numpy import save_file

    def convert(source: Path, folder: Path) -> None:
        with h5py.File(source) as file:
            arrays = {name: dataset[()] for name, dataset in weight_datasets(file).items()}
        save_file(arrays, folder / f"{source.stem}.safetensors")

    return convert


def traced_source(source: Path, job: Job) -> Any:
    """Its concrete function is valid only while this lives."""
    import tf_keras

    tf_keras.backend.clear_session()
    return traced(load_function(source), Path(job["workload"]), job["batch"])


def to_tflite(job: Job, quantised: bool = False) -> Convert:
    import tensorflow as tf
    import tf_keras  # noqa: F401

    def convert(source: Path, folder: Path) -> None:
        function = traced_source(source, job)
        converter = tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function()])
        converter.optimizations = [tf.lite.Optimize.DEFAULT] if quantised else []
        (folder / f"{source.stem}.tflite").write_bytes(converter.convert())

    return convert


def to_cached_tflite(job: Job) -> Convert:
    load = litert_cached({"threads": 1})

    def convert(source: Path, folder: Path) -> None:
        load(Path(shutil.copy(source, folder)))  # The first load writes the packed weights.

    return convert


def gelu_with_erf(graph: Any, nodes: list[Any]) -> list[Any]:
    """tf2onnx lacks Erfc, with which TensorFlow writes GELU. This gives the form that ONNX Runtime fuses."""
    import numpy as np

    for node in nodes:
        if node.type != "Erfc":
            continue
        negated = next(each for each in node.inputs[0].inputs if each.type == "Neg")
        root, one = (graph.make_const(f"{node.name}/{x}", np.array(x, "f4")).output[0] for x in (2**0.5, 1))
        erf = graph.make_node("Erf", graph.make_node("RealDiv", [negated.input[0], root], skip_conversion=False).output)
        graph.replace_all_inputs(node.output[0], graph.make_node("Add", [erf.output[0], one]).output[0])
        graph.remove_node(node.name)
    return list(graph.get_nodes())


def to_onnx(job: Job) -> Convert:
    import tf2onnx
    import tf_keras  # noqa: F401
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    def convert(source: Path, folder: Path) -> None:
        function = traced_source(source, job)
        concrete = function.get_concrete_function()
        if any(captured.dtype.name != "resource" for captured in concrete.captured_inputs):
            # tf2onnx would make inputs of these constants.
            frozen = convert_variables_to_constants_v2(concrete)
            function = traced(frozen, Path(job["workload"]), job["batch"])
        output = str(folder / f"{source.stem}.onnx")
        tf2onnx.convert.from_function(
            function, function.input_signature, opset=17, custom_rewriter=[gelu_with_erf], output_path=output
        )

    return convert


def to_quantised_onnx(job: Job) -> Convert:
    from onnxruntime.quantization import quantize_dynamic

    saturates = "vnni" not in Path("/proc/cpuinfo").read_text()  # Its docs then advise weights of 7 bits.

    def convert(source: Path, folder: Path) -> None:
        quantize_dynamic(source, folder / source.name, per_channel=True, reduce_range=saturates)

    return convert


def to_openvino(job: Job) -> Convert:
    import openvino as ov
    import tf_keras  # noqa: F401

    def convert(source: Path, folder: Path) -> None:
        target = folder / f"{source.stem}.xml"
        function = traced_source(source, job)
        ov.save_model(ov.convert_model(function.get_concrete_function()), target, compress_to_fp16=False)
        for threads in THREADS:
            openvino({"threads": threads})(target)  # The first load with each setting fills the cache.

    return convert


def to_optimised_onnx(job: Job, prepacked: bool) -> Convert:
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


CONVERTERS: dict[str, Callable[[Job], Convert]] = {
    "wmap": to_wmap,
    "wmap-f16": partial(to_wmap, dtype="f16"),
    "wmap-bf16": partial(to_wmap, dtype="bf16"),
    "wmap-int8": partial(to_wmap, dtype="int8"),
    "safetensors": to_safetensors,
    "tflite": to_tflite,
    "tflite-cached": to_cached_tflite,
    "onnx": to_onnx,
    "onnx-mapped": partial(to_optimised_onnx, prepacked=False),
    "onnx-packed": partial(to_optimised_onnx, prepacked=True),
    "openvino": to_openvino,
    "tflite-int8": partial(to_tflite, quantised=True),
    "tflite-int8-cached": to_cached_tflite,
    "onnx-int8": to_quantised_onnx,
    "onnx-int8-mapped": partial(to_optimised_onnx, prepacked=False),
    "onnx-int8-packed": partial(to_optimised_onnx, prepacked=True),
}


def main(job: dict[str, Any]) -> dict[str, float]:
    convert = CONVERTERS[job["format"]](job)
    folder = Path(job["folder"])
    start = time.perf_counter()
    for source in job["sources"]:
        convert(Path(source), folder)
    # weightmap syncs what it writes, and a dirty page could not be evicted for the cold samples.
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.fsync(file.fileno())
    return {"seconds": time.perf_counter() - start}


if __name__ == "__main__":
    print(json.dumps(main(json.loads(sys.argv[1]))))
