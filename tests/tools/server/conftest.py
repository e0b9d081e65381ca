import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import COMMAND, DEMO, FIXTURES, Server, convert


@pytest.fixture(scope="session")
def containers(tmp_path_factory):
    if not COMMAND.with_name("weightmap-serve").exists():
        pytest.skip("needs WEIGHTMAP_BUILD_DIR to name a build with the server")
    folder = tmp_path_factory.mktemp("containers")
    for source in [DEMO / "digits.h5", *(FIXTURES / f"tools/{name}.h5" for name in ("gru", "stateful", "two_inputs"))]:
        convert(source, folder / f"{source.stem}.wmap")
    convert(FIXTURES / "serving/sensors", folder / "sensors.wmap")
    convert(FIXTURES / "serving/half_plus_three", folder / "half.wmap")
    convert(FIXTURES / "serving/half_plus_three", folder / "inverse.wmap", "--signature", "inverse")
    return folder


@pytest.fixture(scope="session")
def server(containers, tmp_path_factory):
    """For tests that change no file."""
    started = Server(tmp_path_factory.mktemp("log") / "log", containers, "--http-port", 0)
    yield started
    started.stop()


@pytest.fixture
def models(containers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(containers, tmp_path / "models"))


@pytest.fixture
def serve(models, tmp_path):
    """Starts servers of `models` that see each change at once. All must stop cleanly."""
    servers = []

    def start(*words, folder=models, env=None):
        defaults = {"--http-port": 0, "--poll": 0, "--cache-dir": tmp_path / "cache"}
        flags = itertools.chain(*(item for item in defaults.items() if item[0] not in words))
        log = tmp_path / f"log{len(servers)}"
        servers.append(Server(log, *([folder] if folder else []), *flags, *words, env=env))
        return servers[-1]

    yield start
    for started in servers:
        started.stop()


@pytest.fixture(scope="session")
def digits():
    return np.load(DEMO / "examples.npy"), np.load(DEMO / "keras_outputs.npy")


@pytest.fixture(scope="session")
def recurrent():
    return dict(np.load(FIXTURES / "tools/recurrent.npz"))


@pytest.fixture(scope="session")
def two_inputs():
    return dict(np.load(FIXTURES / "tools/two_inputs.npz"))
