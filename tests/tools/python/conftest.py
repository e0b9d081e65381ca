import os
import shutil
import signal
import subprocess
import warnings

import h5py
import numpy as np
import pytest
from support import COMMAND, DEMO, FIXTURES

import weightmap

# A shell's background job ignores Ctrl-C, and so would every command that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A folder with a container for each fixture. Tests that change a file work on a copy."""
    folder = tmp_path_factory.mktemp("models")
    for source in [DEMO / "digits.h5", *FIXTURES.glob("*.h5")]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", weightmap.ConversionWarning)  # One fixture has a Lambda.
            weightmap.convert(source, folder / f"{source.stem}.wmap")
    return folder


@pytest.fixture(scope="session")
def ensemble(tmp_path_factory):
    """Twenty containers, their input, and Keras's outputs for each."""
    folder = tmp_path_factory.mktemp("ensemble")
    saved = np.load(FIXTURES / "ensemble.npz")
    source = shutil.copy(FIXTURES / "member.h5", folder)
    paths = [folder / f"member_{i:02}.wmap" for i in range(20)]
    for path, kernel, bias in zip(paths, saved["kernels"], saved["biases"], strict=True):
        with h5py.File(source, "r+") as file:
            head = file["model_weights/head"]
            for name, values in zip(head.attrs["weight_names"], (kernel, bias), strict=True):
                head[name][...] = values
        weightmap.convert(source, path)
    return paths, saved["x"], saved["outputs"]


@pytest.fixture(scope="session")
def two_inputs():
    return dict(np.load(FIXTURES / "two_inputs.npz"))


@pytest.fixture(scope="session")
def digits():
    return np.load(DEMO / "examples.npy"), np.load(DEMO / "keras_outputs.npy")


@pytest.fixture(scope="session")
def strace(tmp_path_factory):
    log = tmp_path_factory.mktemp("strace") / "log"
    if not shutil.which("strace") or subprocess.run(["strace", "-o", log, "true"]).returncode != 0:
        pytest.skip("needs strace, and leave to trace a child")

    def traced(words, *options):
        done = subprocess.run(["strace", "-f", "-y", "-o", log, *options, *words], capture_output=True, text=True)
        return done, log.read_text().splitlines()

    return traced


@pytest.fixture(params=["keras", "tf_keras"])
def keras(request):
    module = pytest.importorskip(request.param)
    module.backend.clear_session()
    module.utils.set_random_seed(0)
    return module


@pytest.fixture
def command_on_path(monkeypatch):
    monkeypatch.setenv("PATH", str(COMMAND.parent), prepend=os.pathsep)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
