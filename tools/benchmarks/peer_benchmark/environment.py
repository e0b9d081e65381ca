"""The Python environment of the peers, and running workers in it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

BENCHMARKS = Path(__file__).resolve().parent.parent
REPOSITORY = BENCHMARKS.parent.parent
PEERS = ("tensorflow", "tf_keras", "ai-edge-litert", "onnxruntime", "openvino")
PACKAGES = (*PEERS, "tf2onnx", "safetensors", "h5py", "numpy")


class WorkerError(Exception):
    """A worker did not finish."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Environment:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._python = str(folder / "bin" / "python")
        self._variables = os.environ | {
            "PYTHONPATH": str(BENCHMARKS),
            "PYTHONDONTWRITEBYTECODE": "",  # A module that a peer imports while loading must not be compiled then.
            "CUDA_VISIBLE_DEVICES": "",
            "TF_CPP_MIN_LOG_LEVEL": "2",
            "OPENBLAS_NUM_THREADS": "1",  # NumPy's idle threads spin for a while after it is imported.
        }

    def install_peers(self) -> dict[str, str]:
        """Installs them unless they are there, and returns their versions."""
        if not Path(self._python).exists():
            subprocess.run([sys.executable, "-m", "venv", self._folder], check=True)
        program = "import importlib.metadata, sys; print(*map(importlib.metadata.version, sys.argv[1:]))"
        query = [self._python, "-c", program, *PACKAGES]
        if subprocess.run(query, capture_output=True).returncode != 0:
            say(f"Installing the peers into {self._folder}")
            self._pip_install("-r", str(BENCHMARKS / "requirements.txt"))
            self._pip_install("--no-deps", "openvino")
        return dict(zip(PACKAGES, subprocess.check_output(query, text=True).split(), strict=True))

    def install_weightmap(self, build: Path) -> None:
        say("Building and installing weightmap")
        self._pip_install("scikit-build-core", "nanobind")
        # Without isolation the build's paths stay the same, so the next run compiles only what has changed.
        self._pip_install("--no-build-isolation", f"--config-settings=build-dir={build}", str(REPOSITORY))

    def hold_to_avx2(self) -> None:
        """For weightmap and OpenVINO. LiteRT and ONNX Runtime have no such setting."""
        self._variables |= {"WEIGHTMAP_MAX_ISA": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}

    def use_weightmap_in(self, folder: Path) -> None:
        self._variables["PYTHONPATH"] += os.pathsep + str(folder)

    def run_script(self, script: str, *arguments: str) -> None:
        subprocess.run([self._python, BENCHMARKS / script, *arguments], env=self._variables, check=True)

    def run_worker(self, module: str, job: dict[str, Any]) -> dict[str, Any]:
        """Returns the worker's report, with the peak resident size of it and its children as `peak_bytes`."""
        command = [self._python, "-m", f"peer_benchmark.workers.{module}", json.dumps(job, default=str)]
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+", errors="replace") as errors:
            worker = subprocess.Popen(command, stdout=output, stderr=errors, env=self._variables)
            _, status, usage = os.wait4(worker.pid, 0)
            worker.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            if worker.returncode != 0:
                last_lines = errors.read().strip().splitlines()[-1:]
                raise WorkerError(" ".join([f"exit status {worker.returncode}:", *last_lines]))
            report: dict[str, Any] = json.loads(output.read().splitlines()[-1])
        return report | {"peak_bytes": usage.ru_maxrss * 1024}

    def _pip_install(self, *arguments: str) -> None:
        subprocess.run([self._python, "-m", "pip", "install", "--quiet", *arguments], check=True)
