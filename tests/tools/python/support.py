import json
import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np

import weightmap

ROOT = Path(__file__).resolve().parents[3]
DEMO = ROOT / "tools/demo_model"
FIXTURES = ROOT / "tests/fixtures/tools"
COMMAND = Path(weightmap.__file__).parent / "bin/weightmap"


def run(*words, status=0, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def cli(*words, **options):
    return run(COMMAND, *words, **options)


def run_python(code, *arguments):
    return run(sys.executable, "-c", code, *arguments).stdout


def assert_close(found, keras):
    assert found.shape == keras.shape
    np.testing.assert_allclose(found, keras, rtol=0, atol=1e-5)


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("f4")


def ports(of_model):
    return {port.name: port.shape for port in of_model}


def container_of(tensors, path="tensors.wmap"):
    source = Path(path).with_suffix(".source.npz")
    np.savez(source, **tensors)
    weightmap.convert(source, path)
    source.unlink()
    return Path(path)


def keras_model(*layers, shape=(8, 8, 1)):
    """Writes a model without weights to the file "source"."""
    source = {"class_name": "InputLayer", "config": {"name": "x", "batch_input_shape": [None, *shape]}}
    config = {"class_name": "Sequential", "config": {"name": "m", "layers": [source, *layers]}}
    with h5py.File("source", "w") as file:
        file.attrs.update(model_config=json.dumps(config), keras_version="2.13.1", backend="tensorflow")
        file.create_group("model_weights").attrs["layer_names"] = []


def flip_weight(path, name):
    """Changes one byte of a tensor, in place."""
    data = bytearray(Path(path).read_bytes())
    data[data.index(weightmap.load(path)[name].tobytes())] ^= 1
    Path(path).write_bytes(data)


def examples(page, language=None):
    """The fenced code blocks of a page of the docs; without a language, all of them, each with its own."""
    blocks = re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / page).read_text(), re.S | re.M)
    chosen = blocks if language is None else [code for own, code in blocks if own == language]
    assert chosen
    return chosen
