"""Setting up and starting MLServer and Triton, on loopback only."""

import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from figures import run

from serving_benchmark.bench import Server
from serving_benchmark.client import Client, get

QUIET = {"TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": "", "PYTHONWARNINGS": "ignore"}

EXPORT = """
import sys, keras, tensorflow as tf
model = keras.models.load_model(sys.argv[1], compile=False)
model.export(sys.argv[2], input_signature=[tf.TensorSpec(model.input_shape, name="x")], verbose=False)
"""

MLSERVER_RUNTIME = """
import tensorflow as tf
from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse

class SavedModel(MLModel):
    async def load(self):
        self.loaded = tf.saved_model.load(self.settings.parameters.uri)
        self.signature = self.loaded.signatures["serving_default"]
        return True

    async def predict(self, request):
        (y,) = self.signature(x=tf.constant(NumpyCodec.decode_input(request.inputs[0]))).values()
        return InferenceResponse(model_name=self.name, outputs=[NumpyCodec.encode_output("y", y.numpy())])
"""

TRITON_CONFIG = """
backend: "python"
input { name: "x" data_type: TYPE_FP32 dims: [-1, -1] }
output { name: "y" data_type: TYPE_FP32 dims: [-1, -1] }
instance_group { kind: KIND_CPU }
"""

TRITON_ECHO = """
import triton_python_backend_utils as backend

class TritonPythonModel:
    def execute(self, requests):
        arrays = [backend.get_input_tensor_by_name(request, "x").as_numpy() for request in requests]
        return [backend.InferenceResponse([backend.Tensor("y", array)]) for array in arrays]
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def export_saved_model(environment: Path, source: Path, output: Path) -> None:
    words = [environment / "bin/python", "-c", EXPORT, source, output]
    subprocess.run(list(map(str, words)), check=True, env=os.environ | QUIET, stdout=subprocess.DEVNULL)


@contextmanager
def started(words: Sequence[object], port: int, folder: Path, variables: Mapping[str, str]) -> Iterator[Server]:
    def is_ready() -> bool:
        with suppress(OSError), Client(port) as client:
            return client.ask(get("/v2/models/m/ready")).status == 200
        return False

    path = folder.with_suffix(".log")
    with (
        open(path, "w") as log,
        subprocess.Popen(
            list(map(str, words)), stdout=log, stderr=log, cwd=folder, env={**os.environ, **variables}
        ) as process,
    ):
        try:
            deadline = time.monotonic() + 120
            while not is_ready():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{words[0]} did not start:\n{path.read_text()}")
                time.sleep(0.2)
            yield Server(process.pid, port)
        finally:
            process.terminate()


@contextmanager
def mlserver(environment: Path, saved_model: Path, folder: Path) -> Iterator[Server]:
    port = free_port()
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port(), "metrics_endpoint": None}
    (folder / "settings.json").write_text(json.dumps({**settings, "parallel_workers": 0, "debug": False}))
    model = {"name": "m", "implementation": "runtime.SavedModel", "parameters": {"uri": str(saved_model)}}
    (folder / "model-settings.json").write_text(json.dumps(model))
    (folder / "runtime.py").write_text(MLSERVER_RUNTIME)
    with started([environment / "bin/mlserver", "start", folder], port, folder, QUIET) as server:
        yield server


@contextmanager
def triton(environment: Path, folder: Path) -> Iterator[Server]:
    (home,) = environment.glob("lib/python*/site-packages/pytriton/tritonserver")
    query = "import sysconfig as s; print(s.get_python_version(), s.get_config_var('LIBDIR'))"
    version, libraries = run(environment / "bin/python", "-c", query).split()
    (folder / "models/m/1").mkdir(parents=True)
    (folder / "models/m/config.pbtxt").write_text(TRITON_CONFIG)
    (folder / "models/m/1/model.py").write_text(TRITON_ECHO)
    # The package has a stub for each Python, and none where Triton looks.
    shutil.copy(home / f"python_backend_stubs/{version}/triton_python_backend_stub", home / "backends/python")
    port = free_port()
    words = [
        *(home / "bin/tritonserver", f"--model-repository={folder}/models", f"--backend-directory={home}/backends"),
        *("--http-address=127.0.0.1", f"--http-port={port}", "--allow-grpc=false", "--allow-metrics=false"),
    ]
    variables = {"PATH": f"{environment}/bin{os.pathsep}{os.environ['PATH']}", "LD_LIBRARY_PATH": libraries}
    with started(words, port, folder, variables) as server:
        yield server
