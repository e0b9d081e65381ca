"""How each contender loads a model and predicts. The outer function does the imports, which are not timed."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from peer_benchmark.workers.keras_files import load_function, traced

Predict = Callable[[list[Any]], Any]  # From NumPy inputs to the one NumPy output.
Load = Callable[[Path], Predict]
Job = dict[str, Any]


def weightmap(job: Job) -> Load:
    import weightmap

    def load(path: Path) -> Predict:
        predict = weightmap.load(path, paging=job["paging"], threads=job["threads"]).predict

        def first_output(inputs: list[Any]) -> Any:
            outputs = predict(inputs)
            return outputs[0] if isinstance(outputs, list) else outputs

        return first_output

    return load


def keras(job: Job) -> Load:
    import tensorflow as tf
    import tf_keras  # noqa: F401

    tf.config.threading.set_intra_op_parallelism_threads(job["threads"])
    tf.config.threading.set_inter_op_parallelism_threads(1)

    def load(path: Path) -> Predict:
        model = load_function(path)
        function = None
        calls = 0

        def predict(inputs: list[Any]) -> Any:
            nonlocal function, calls
            calls += 1
            # Tracing takes longer than one eager call, and pays from then on.
            if calls == 1 and job["batch"] == 1:
                return model(*map(tf.constant, inputs)).numpy()
            if function is None:
                function = traced(model, Path(job["workload"]), job["batch"]).get_concrete_function()
            return function(*map(tf.constant, inputs)).numpy()

        return predict

    return load


def litert(job: Job, xnnpack: bool) -> Load:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    resolver = OpResolverType.AUTO if xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES

    def load(path: Path) -> Predict:
        interpreter = Interpreter(str(path), num_threads=job["threads"], experimental_op_resolver_type=resolver)
        interpreter.allocate_tensors()
        ports = [port["index"] for port in sorted(interpreter.get_input_details(), key=lambda port: port["name"])]
        output = interpreter.get_output_details()[0]["index"]

        def predict(inputs: list[Any]) -> Any:
            for port, values in zip(ports, inputs, strict=True):
                interpreter.set_tensor(port, values)
            if job["recurrent"]:
                interpreter.reset_all_variables()  # A fused LSTM keeps its state between calls.
            interpreter.invoke()
            return interpreter.get_tensor(output)

        return predict

    return load


def litert_cached(job: Job) -> Load:
    from ai_edge_litert.compiled_model import CompiledModel
    from ai_edge_litert.environment import Environment
    from ai_edge_litert.options import Options

    environment = Environment.create()

    def load(path: Path) -> Predict:
        options = Options.create()
        options.cpu_options.num_threads = job["threads"]
        options.cpu_options.xnnpack_weight_cache_path = str(path.with_suffix(".cache"))
        model = CompiledModel.from_file(str(path), environment=environment, options=options)
        names = next(iter(model.get_signature_list().values()))["inputs"]
        by_name = dict(zip(names, model.create_input_buffers(0), strict=True))
        ports, outputs = list(by_name.values()), model.create_output_buffers(0)
        in_order = [by_name[name] for name in sorted(by_name)]
        shape = outputs[0].get_tensor_details()["shape"]

        def predict(inputs: list[Any]) -> Any:
            for port, values in zip(in_order, inputs, strict=True):
                port.write(values)
            model.run_by_index(0, ports, outputs)
            return outputs[0].read(math.prod(shape), np.float32).reshape(shape)

        return predict

    return load


def onnxruntime(job: Job, optimised: bool = False, prepacks: bool = True) -> Load:
    import onnxruntime as ort

    def load(path: Path) -> Predict:
        options = ort.SessionOptions()
        options.intra_op_num_threads = job["threads"]
        if optimised:
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        if not prepacks:
            options.add_session_config_entry("session.disable_prepacking", "1")
        if len(job["models"]) > 1:  # Each session has threads of its own, which would spin on the others' cores.
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = ort.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        names = sorted(port.name for port in session.get_inputs())
        return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0]

    return load


def openvino(job: Job) -> Load:
    import openvino as ov

    core = ov.Core()
    core.get_property("CPU", "FULL_DEVICE_NAME")  # Loads the plugin, which counts as an import.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}

    def load(path: Path) -> Predict:
        own = {"INFERENCE_NUM_THREADS": job["threads"], "CACHE_DIR": str(path.with_suffix(".cache"))}
        model = core.compile_model(str(path), "CPU", settings | own)
        request = model.create_infer_request()
        names = sorted(port.any_name for port in model.inputs)
        return lambda inputs: request.infer(dict(zip(names, inputs, strict=True)), share_inputs=True)[0]

    return load


RUNTIMES: dict[str, Callable[[Job], Load]] = {
    "weightmap": weightmap,
    "weightmap-f16": weightmap,
    "weightmap-bf16": weightmap,
    "weightmap-int8": weightmap,
    "keras": keras,
    "litert": partial(litert, xnnpack=False),
    "litert-xnnpack": partial(litert, xnnpack=True),
    "litert-cached": litert_cached,
    "onnxruntime": onnxruntime,
    "onnxruntime-mapped": partial(onnxruntime, optimised=True, prepacks=False),
    "onnxruntime-packed": partial(onnxruntime, optimised=True),
    "openvino": openvino,
    "litert-int8": partial(litert, xnnpack=True),
    "litert-int8-cached": litert_cached,
    "onnxruntime-int8": onnxruntime,
    "onnxruntime-int8-mapped": partial(onnxruntime, optimised=True, prepacks=False),
    "onnxruntime-int8-packed": partial(onnxruntime, optimised=True),
}
