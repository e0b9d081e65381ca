"""Sources and models that could give a wrong number in silence."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import COMMAND, FIXTURES, cli

import weightmap

SOURCES = FIXTURES.parent / "sources"


def write_model(layer, shape, weights):
    """A Keras 2 file of one layer. Each weight is an array, or a function that makes its dataset."""
    source = {"class_name": "InputLayer", "config": {"name": "x", "batch_input_shape": [None, *shape]}}
    layer["config"]["name"] = "layer"
    config = {"class_name": "Sequential", "config": {"name": "m", "layers": [source, layer]}}
    with h5py.File("m.h5", "w") as file:
        file.attrs.update(model_config=json.dumps(config), keras_version="2.13.1", backend="tensorflow")
        file.create_group("model_weights").attrs["layer_names"] = [b"layer"]
        group = file.create_group("model_weights/layer")
        group.attrs["weight_names"] = [f"layer/{name}:0".encode() for name in weights]
        for name, value in weights.items():
            value(group, f"layer/{name}:0") if callable(value) else group.create_dataset(f"layer/{name}:0", data=value)


def write_dense(kernel):
    layer = {"class_name": "Dense", "config": {"units": 64, "activation": "linear", "use_bias": False}}
    write_model(layer, [64], {"kernel": kernel})


@pytest.mark.parametrize("dtype", [None, "f16", "bf16"])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_weight_that_is_not_finite_shows_even_where_it_meets_a_zero(value, dtype):
    kernel = np.ones((64, 64), "f4")
    kernel[0, 5] = value
    write_dense(kernel)
    weightmap.convert("m.h5", dtype=dtype)
    found = weightmap.load("m.wmap").predict(np.arange(64)[None])
    assert np.flatnonzero(np.isnan(found)).tolist() == [5] and found[0, 0] == 2016


@pytest.mark.parametrize("written_rows", [0, 32])
def test_a_weight_that_was_never_written_in_full(written_rows):
    def kernel(group, name):
        group.create_dataset(name, (64, 64), "f4", chunks=(16, 64), compression="gzip")[:written_rows] = 1

    write_dense(kernel)
    with pytest.raises(weightmap.DamagedError, match="kernel:0' was never written in full"):
        weightmap.convert("m.h5")


def test_statistics_are_not_rounded():
    mean = np.random.default_rng(0).uniform(900, 1100, (64, 128)).astype("f4")
    layer = {"class_name": "Normalization", "config": {"axis": [1, 2]}}
    write_model(layer, mean.shape, {"mean": mean, "variance": np.full_like(mean, 1.1), "count": np.int64(1)})
    weightmap.convert("m.h5", dtype="bf16")
    np.testing.assert_allclose(weightmap.load("m.wmap").predict(mean[None] + 1), 1.1**-0.5, rtol=1e-4)


def test_a_source_that_is_saved_again_during_the_conversion(strace):
    write_dense(np.ones((64, 64), "f4"))
    stop = ["strace", "-f", "-e", "trace=flock", "-e", "inject=flock:signal=STOP:when=1"]
    words = [*stop, COMMAND, "convert", "m.h5"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert any("stopped by SIGSTOP" in line for line in process.stderr)
        write_dense(np.zeros((64, 64), "f4"))
        os.killpg(process.pid, signal.SIGCONT)
        errors = process.stderr.read()
    assert process.returncode == 1 and "m.h5: the file changed while it was being read" in errors
    assert os.listdir() == ["m.h5"]


def test_one_safetensors_shard_never_passes_for_the_model():
    folder = Path(shutil.copytree(SOURCES / "arrays/sharded", "model"))
    first, *others = sorted(folder.glob("*.safetensors"))
    assert weightmap.convert(first, "a.wmap")["tensor_count"] == weightmap.convert(folder, "b.wmap")["tensor_count"]
    for path in [*others, *folder.glob("*.json")]:
        path.unlink()
    assert "named like a shard" in weightmap.convert(first, "a.wmap")["notes"][0]
    assert "but neither the others" in cli("convert", folder, status=1).stderr


def test_get_weights_warns_where_the_order_is_unknown():
    weightmap.convert(next(SOURCES.glob("keras3/*.weights.h5")), "m.wmap")
    with pytest.warns(UserWarning, match="may not be in Keras's order"):
        assert weightmap.load("m.wmap").get_weights()


def test_an_ensemble_whose_outputs_are_in_another_order():
    for name, order in (("a", ["relu", "tanh"]), ("b", ["tanh", "relu"])):
        source = {"class_name": "InputLayer", "config": {"name": "x", "batch_input_shape": [None, 2]}}
        layers = [{**source, "name": "x", "inbound_nodes": []}]
        for function in order:
            layer = {"class_name": "Activation", "config": {"name": function, "activation": function}}
            layers.append({**layer, "name": function, "inbound_nodes": [[["x", 0, 0, {}]]]})
        ports = {"input_layers": [["x", 0, 0]], "output_layers": [[function, 0, 0] for function in order]}
        config = {"class_name": "Functional", "config": {"name": "m", "layers": layers, **ports}}
        with h5py.File(f"{name}.h5", "w") as file:
            file.attrs.update(model_config=json.dumps(config), keras_version="2.13.1", backend="tensorflow")
            file.create_group("model_weights").attrs["layer_names"] = []
        weightmap.convert(f"{name}.h5")
    np.save("x.npy", np.ones((1, 2)))
    assert "in another order" in cli("predict", "a.wmap", "b.wmap", "-i", "x.npy", "--mean", status=1).stderr


def test_a_list_of_one_input_without_its_last_axis():
    write_model({"class_name": "Activation", "config": {"activation": "relu"}}, [1], {})
    weightmap.convert("m.h5")
    assert weightmap.load("m.wmap").predict([np.array([-1.0, 2.0, 3.0])]).tolist() == [[0], [2], [3]]
