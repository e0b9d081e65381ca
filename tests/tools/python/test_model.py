import gc
import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from support import DEMO, FIXTURES, ROOT, cli, container_of, flip_weight, run_python

import weightmap


def mappings_of(path):
    lines = [line for line in Path("/proc/self/maps").read_text().splitlines() if line.endswith(str(path))]
    return [range(*(int(end, 16) for end in line.split()[0].split("-"))) for line in lines]


def test_a_model_is_a_mapping_in_keras_order(models, two_inputs):
    model = weightmap.load(models / "two_inputs.wmap")
    assert isinstance(model, Mapping)
    assert list(model) == ["embedding/embeddings", "topic/kernel", "topic/bias", "score/kernel", "score/bias"]
    assert "topic/bias" in model and "topic" not in model and 3 not in model
    assert model.get("missing") is None
    assert len(model.get_weights()) == len(model) == 5
    for i, weight in enumerate(model.get_weights()):
        np.testing.assert_array_equal(weight, two_inputs[f"weight_{i}"], strict=True)
    with pytest.raises(KeyError, match="missing"):
        model["missing"]
    with pytest.raises(TypeError):
        model["topic/bias"] = 0
    assert model.metadata["source_kind"] == "keras-h5"
    assert b'"Functional"' in bytes(model.attachments["keras/config.json"])


def test_a_view_points_into_the_mapping_and_keeps_it_alive(tmp_path):
    path = container_of({"w": np.arange(1000.0)}, tmp_path / "w.wmap")
    view = weightmap.load(path)["w"][10:]
    gc.collect()
    assert any(view.ctypes.data in mapping for mapping in mappings_of(path))
    assert view[0] == 10
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        view.setflags(write=True)
    del view
    assert not mappings_of(path)


def test_every_dtype_and_odd_shape_comes_back():
    tensors = {np.dtype(code).name: np.arange(6).reshape(2, 3).astype(code) for code in "?bhilBHILefdFD"}
    tensors |= {"scalar": np.array(2.5), "größe": np.ones(1), "empty": np.zeros((0, 3), "f4")}
    model = weightmap.load(container_of(tensors))
    assert list(model) == list(tensors)
    for name, array in tensors.items():
        np.testing.assert_array_equal(model[name], array, strict=True)


def test_bfloat16_needs_ml_dtypes(monkeypatch):
    values = np.array([1.5, -3], ml_dtypes.bfloat16)
    safetensors.numpy.save_file({"w": values}, "w.safetensors")
    assert weightmap.convert("w.safetensors")["output"] == "w.wmap"
    np.testing.assert_array_equal(weightmap.load("w.wmap")["w"], values, strict=True)
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(weightmap.UnsupportedError, match="pip install ml_dtypes"):
        weightmap.load("w.wmap")["w"]


@pytest.mark.parametrize("paging", ["lazy", "background", "prefault", "lock", "read"])
def test_paging_calls(paging):
    model = weightmap.load(container_of({"w": np.arange(5000, dtype="f4")}), paging=paging)
    model.evict("w")
    model.evict()
    model.prefetch("w")
    assert model.resident_bytes("w") == 20000
    model.prefetch()
    assert model.resident_bytes() == os.path.getsize("tensors.wmap")
    assert model["w"][-1] == 4999
    with pytest.raises(KeyError):
        model.prefetch("missing")


def test_load_errors_are_of_the_expected_kinds(models):
    with pytest.raises(FileNotFoundError, match="missing.wmap"):
        weightmap.load("missing.wmap")
    Path("cut.wmap").write_bytes((models / "digits.wmap").read_bytes()[:-1])
    with pytest.raises(weightmap.DamagedError, match="cut.wmap"):
        weightmap.load("cut.wmap")
    with pytest.raises(ValueError, match="prefault"):
        weightmap.load(models / "digits.wmap", paging="eager")
    with pytest.raises(ValueError, match="threads"):
        weightmap.load(models / "digits.wmap", threads=-1)
    with pytest.raises(TypeError):
        weightmap.load(None)


def test_verify(models):
    path = shutil.copy(models / "two_inputs.wmap", "copy.wmap")
    weightmap.verify(path, against=FIXTURES / "two_inputs.h5")
    with pytest.raises(weightmap.DamagedError, match="does not match"):
        weightmap.verify(path, against=FIXTURES / "gru.h5")
    flip_weight(path, "topic/kernel")
    weightmap.load(path).verify("topic/bias")
    with pytest.raises(weightmap.DamagedError, match="topic/kernel"):
        weightmap.verify(path)


def test_convert_errors_leave_no_file():
    with pytest.raises(FileNotFoundError, match="missing.h5"):
        weightmap.convert("missing.h5", "out.wmap")
    Path("cut.h5").write_bytes((DEMO / "digits.h5").read_bytes()[:3000])
    with pytest.raises(weightmap.DamagedError, match="cut.h5"):
        weightmap.convert("cut.h5", "out.wmap")
    with pytest.raises(weightmap.UnsupportedError, match="square"):
        weightmap.convert(FIXTURES / "lambda.h5", "out.wmap", require_graph=True)
    with pytest.raises(ValueError, match="dtype"):
        weightmap.convert(FIXTURES / "gru.h5", "out.wmap", dtype="f8")
    assert os.listdir() == ["cut.h5"]


@pytest.mark.parametrize("name", ["-o", "ein Modell ü", os.fsdecode(b"latin\xe9")])
def test_awkward_paths(name):
    shutil.copy(FIXTURES / "gru.h5", name + ".h5")
    summary = weightmap.convert(name + ".h5", name + ".wmap")
    assert os.path.samefile(summary["output"], name + ".wmap")
    assert weightmap.load(name + ".wmap").path == os.path.abspath(name + ".wmap")


def test_importing_loads_neither_hdf5_nor_slow_modules():
    code = """import numpy, sys
before = set(sys.modules)
import weightmap
assert "hdf5" not in open("/proc/self/maps").read()
print(*({name.split(".")[0] for name in set(sys.modules) - before} - {"weightmap", "__future__", "atexit"}))"""
    assert run_python(code).split() == []


@pytest.mark.parametrize("modules", ["h5py, weightmap", "weightmap, h5py"])
def test_it_shares_a_process_with_h5py(modules):
    code = f"""import sys, {modules}
with h5py.File(sys.argv[1]) as file:
    weightmap.convert(sys.argv[1], "m.wmap")
    head = file["model_weights/head"]
    print((head[head.attrs["weight_names"][0]][...] == weightmap.load("m.wmap")["head/kernel"]).all())"""
    assert run_python(code, FIXTURES / "member.h5") == "True\n"


def test_every_version_agrees():
    assert cli("--version").stdout == f"weightmap {weightmap.__version__}\n"
    assert f"project(weightmap VERSION {weightmap.__version__} " in (ROOT / "CMakeLists.txt").read_text()
