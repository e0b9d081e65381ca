"""`predict --expect`, and `compare` between containers."""

import json
import shutil

import h5py
import numpy as np
import pytest
from support import DEMO, cli

import weightmap


def expect(model, saved, *options, status=0):
    np.save("saved.npy", saved)
    return cli("predict", model, "-i", DEMO / "examples.npy", "--expect", "saved.npy", *options, status=status)


def test_the_outputs_of_keras_pass_and_changed_ones_do_not(models, digits):
    model, saved = models / "digits.wmap", digits[1].copy()
    assert "all 100 values within the tolerance" in expect(model, saved).stdout
    saved[3, 7] += 0.01
    assert "at (3, 7); 1 of 100 values past" in expect(model, saved, status=1).stdout
    expect(model, saved, "--tolerance", "0.011")
    report = json.loads(expect(model, saved, "--tolerance", "0.009", "--json", status=1).stdout)
    assert report["ok"] is False and report["comparison"][0]["largest_error"] == pytest.approx(0.01, abs=1e-5)


def test_nan_and_another_shape_never_pass(models, digits):
    model, saved = models / "digits.wmap", digits[1].copy()
    assert "save the outputs for these same inputs" in expect(model, saved[:9], status=1).stderr
    expect(model, saved.reshape(20, 5), status=1)
    saved[0, 0] = np.nan
    assert "the largest error is inf" in expect(model, saved, "--tolerance", "1e9", status=1).stdout


def test_several_outputs_pair_up_by_name_or_in_order(models, two_inputs):
    np.savez("x.npz", words=two_inputs["words"], features=two_inputs["features"])
    topic, score = two_inputs["topic"], two_inputs["score"]
    words = ["predict", models / "two_inputs.wmap", "-i", "x.npz", "--expect", "y.npz"]
    np.savez("y.npz", score=score[:, 0], topic=topic)
    cli(*words)
    np.savez("y.npz", topic, score)
    cli(*words)
    np.savez("y.npz", topic=topic, score=score + 0.1)
    assert "score: the largest error is 0.1" in cli(*words, status=1).stdout
    np.savez("y.npz", topic=topic, scores=score)
    assert "cannot be paired" in cli(*words, status=1).stderr


def test_compare_names_the_layer_whose_weights_differ(models, digits):
    shutil.copy(DEMO / "digits.h5", "changed.h5")
    names = [name for name in weightmap.load(models / "digits.wmap") if name.endswith("/bias")]
    layer = names[1].partition("/")[0]
    with h5py.File("changed.h5", "r+") as file:
        group = file["model_weights"][layer]
        group[group.attrs["weight_names"][-1]][...] += 0.5
    weightmap.convert("changed.h5", "changed.wmap")
    comparison = weightmap.compare("changed.wmap", models / "digits.wmap", digits[0])
    assert not comparison and comparison.first_difference == layer
    assert comparison.layers[0].error == 0
    assert str(comparison).endswith(f"The first to differ is {layer!r}, by more than 0.0001 of the largest value.")


def test_compare_shows_what_a_dtype_costs(models, digits):
    x, keras = digits
    weightmap.convert(DEMO / "digits.h5", "narrow.wmap", dtype="bf16")
    narrow, exact = weightmap.load("narrow.wmap"), weightmap.load(models / "digits.wmap")
    comparison = weightmap.compare(narrow, exact, x, tolerance=0.05)
    assert comparison and comparison.outputs[0].error == pytest.approx(np.abs(narrow(x) - keras).max(), abs=1e-6)
    assert not weightmap.compare(narrow, exact, x)
    assert weightmap.compare(exact, exact, x, tolerance=0)
    for useless in (x[:0], x * np.nan):
        with pytest.raises(ValueError, match="no finite value"):
            weightmap.compare(narrow, exact, useless)
