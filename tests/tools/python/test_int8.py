"""Weights in 8 bits, from conversion to export."""

import json
import shutil

import h5py
import numpy as np
import pytest
from support import DEMO, cli
from test_wrong_numbers import write_dense, write_model

import weightmap


def report(*words):
    return json.loads(cli(*words, "--json").stdout)


def stored_dtypes(path):
    return {tensor["name"]: tensor["dtype"] for tensor in report("inspect", path)["tensors"]}


def test_a_trained_model_keeps_its_answers_in_a_third_of_the_bytes(models, digits):
    summary = report("convert", DEMO / "digits.h5", "-o", "m.wmap", "--dtype", "int8")["results"][0]
    assert (summary["dtype"], summary["rounded_tensors"]) == ("int8", 2)
    assert summary["file_size"] < (models / "digits.wmap").stat().st_size / 2.5
    assert [name for name, dtype in stored_dtypes("m.wmap").items() if dtype == "qint8"] == [
        "conv_2/kernel",
        "hidden/kernel",
    ]
    model, exact = weightmap.load("m.wmap"), weightmap.load(models / "digits.wmap")
    examples, keras_outputs = digits
    found = model.predict(examples)
    assert (found.argmax(1) == keras_outputs.argmax(1)).all()
    np.testing.assert_allclose(found, keras_outputs, atol=0.02)
    np.testing.assert_allclose(model.predict(examples[3:4]), found[3:4], atol=1e-5)

    errors = [np.abs(ours - theirs).max() for ours, theirs in zip(model.get_weights(), exact.values(), strict=True)]
    assert max(errors) == pytest.approx(summary["largest_error"], rel=1e-4)
    assert model["hidden/kernel"].dtype == np.float32 and not model["hidden/kernel"].flags.writeable


@pytest.mark.parametrize("suffix", ["npz", "safetensors"])
def test_an_export_has_the_floats_that_the_codes_stand_for(suffix):
    weightmap.convert(DEMO / "digits.h5", "m.wmap", dtype="int8")
    assert report("export", "m.wmap", "-o", f"out.{suffix}")["bytes"] == 4 * 29_962
    cli("convert", f"out.{suffix}", "-o", "again.wmap")
    model, again = weightmap.load("m.wmap"), weightmap.load("again.wmap")
    assert set(stored_dtypes("again.wmap").values()) == {"float32"}
    assert all(np.array_equal(model[name], again[name]) for name in model)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_each_column_has_a_scale_of_its_own_and_errors_that_cancel(dtype):
    kernel = np.random.default_rng(0).normal(size=(1027, 37)) * 10.0 ** np.arange(-18, 19)
    kernel[::3] = kernel[:, 5] = 0
    np.savez("w.npz", kernel=kernel.astype(dtype))
    cli("convert", "w.npz", "--dtype", "int8")
    stored = weightmap.load("w.wmap")["kernel"]
    steps = (stored - kernel) / np.maximum(np.abs(kernel).max(0) / 127, 1e-38)
    assert 0.4 < np.abs(steps).max() < 0.75
    assert np.abs(steps.sum(0)).max() < 5  # Plain rounding gives about 20.
    assert not stored[kernel == 0].any()


def test_each_row_of_an_embedding_has_a_scale_of_its_own():
    table = (np.random.default_rng(0).normal(size=(300, 19)) * 10.0 ** (np.arange(300)[:, None] % 9)).astype("f4")
    layer = {"class_name": "Embedding", "config": {"input_dim": 300, "output_dim": 19}}
    write_model(layer, [300], {"embeddings": table})
    weightmap.convert("m.h5", dtype="int8")
    errors = np.abs(weightmap.load("m.wmap").predict(np.arange(300)[None])[0] - table).max(1)
    assert (errors > 0).all() and (errors <= np.abs(table).max(1) / 253).all()


def test_weights_that_no_product_reads_stay_floats():
    layer = {"class_name": "DepthwiseConv2D", "config": {"kernel_size": [5, 5], "use_bias": False}}
    write_model(layer, [5, 5, 200], {"depthwise_kernel": np.ones((5, 5, 200, 1), "f4")})
    weightmap.convert("m.h5", dtype="int8", require_graph=True)
    assert set(stored_dtypes("m.wmap").values()) == {"float32"}


@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_weight_that_is_not_finite_is_refused(value):
    write_dense(np.where(np.eye(64) == 1, value, 1).astype("f4"))
    with pytest.raises(ValueError, match=r"'layer/kernel' holds a value that is not a finite.*choose bf16"):
        weightmap.convert("m.h5", dtype="int8")


def test_verify_notices_a_change_too_slight_for_the_codes():
    shutil.copy(DEMO / "digits.h5", "m.h5")
    weightmap.convert("m.h5", dtype="int8")
    cli("verify", "m.wmap", "--against", "m.h5")
    with h5py.File("m.h5", "r+") as file:
        group = file["model_weights/hidden"]
        kernel = group[group.attrs["weight_names"][0]]
        kernel[7, 7] = np.nextafter(kernel[7, 7], np.float32(1))
    done = cli("verify", "m.wmap", "--against", "m.h5", status=1)
    assert "'hidden/kernel'" in done.stdout + done.stderr
