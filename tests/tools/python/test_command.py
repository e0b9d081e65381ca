"""The command line against the real NumPy and safetensors."""

import json
import os
import shutil
import signal
import subprocess
import time
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from support import COMMAND, DEMO, ROOT, assert_close, cli, container_of, keras_model

import weightmap

EXAMPLES = DEMO / "examples.npy"


def sample_tensors(codes):
    tensors = {f"layer/{np.dtype(code).name}": np.arange(15).reshape(3, 5).astype(code) for code in codes}
    return tensors | {"scalar": np.array(2.5), "empty": np.zeros((0, 3), "f4"), "groß": np.arange(7e5, dtype="f4")}


def assert_same(found, tensors):
    assert set(found) == set(tensors)
    for name, array in tensors.items():
        np.testing.assert_array_equal(found[name], array, strict=True)


@pytest.mark.parametrize(
    ("output", "read", "codes"),
    [
        ("out.npz", np.load, "?bhilBHILefdFD"),
        ("out.safetensors", safetensors.numpy.load_file, [*"?bhilBHILefd", ml_dtypes.bfloat16]),
    ],
)
def test_an_export_is_read_by_its_own_library_and_converts_back(output, read, codes):
    tensors = sample_tensors(codes)
    cli("export", container_of(tensors), "-o", output)
    assert_same(read(output), tensors)
    cli("convert", output)
    assert_same(weightmap.load("out.wmap"), tensors)


def test_hostile_names_stay_text():
    names = ["\x1b[31m", 'a"b\\', "../up", "/root", "line\nbreak", "nul\0", "<b>&", "\u202eevil", "%41", "x", "x.npy"]
    safetensors.numpy.save_file({name: np.array([i]) for i, name in enumerate(names)}, "names.safetensors")
    cli("convert", "names.safetensors")
    listed = cli("inspect", "names.wmap", "--json").stdout
    assert {tensor["name"] for tensor in json.loads(listed)["tensors"]} == set(names)
    for text in (listed, cli("inspect", "names.wmap").stdout):
        assert all(line.isprintable() for line in text.split("\n"))

    cli("export", "names.wmap", "-o", "back.npz")
    for member in zipfile.ZipFile("back.npz").namelist():
        assert member.isprintable() and not member.startswith(("/", "../"))
    assert sorted(array[0] for array in np.load("back.npz").values()) == list(range(len(names)))
    cli("convert", "back.npz")
    assert_same(weightmap.load("back.wmap"), weightmap.load("names.wmap"))


@pytest.mark.parametrize(
    "save",
    [
        lambda file, x: np.save(file, x.astype("f8")),
        lambda file, x: np.save(file, x.astype(">i2")),
        lambda file, x: np.save(file, np.asfortranarray(x)),
        lambda file, x: np.save(file, x[..., 0]),
        lambda file, x: np.lib.format.write_array(file, x, version=(3, 0)),
        lambda file, x: np.savez(file, any_name=x),
        lambda file, x: np.savez_compressed(file, np.asfortranarray(x.astype(">f8"))),
    ],
)
def test_predict_reads_what_numpy_writes(models, digits, save):
    x, keras = digits
    with open("a=b", "wb") as file:
        save(file, x)
    cli("predict", models / "digits.wmap", "-i", "a=b", "-o", "y.npy")
    assert_close(np.load("y.npy"), keras)


def test_a_single_example_and_a_large_batch(models, digits):
    x, keras = digits
    for given, expected in [(x[3], keras[3:4]), (np.tile(x, (500, 1, 1, 1)), np.tile(keras, (500, 1)))]:
        np.save("x.npy", given)
        cli("predict", models / "digits.wmap", "-i", "x.npy", "-o", "y.npy", "--threads", 2, "--paging", "prefault")
        assert_close(np.load("y.npy"), expected)


@pytest.fixture
def saved_inputs(two_inputs):
    words, features = two_inputs["words"], two_inputs["features"]
    np.save("w.npy", words)
    np.save("f.npy", features)
    np.savez("named.npz", features=features, words=words)
    np.savez("ordered.npz", words, features)
    np.save("text.npy", words.astype(str))
    np.save("objects.npy", words.astype(object))
    shutil.copy("f.npy", "cut.npy")
    os.truncate("cut.npy", 140)


@pytest.mark.parametrize(
    "inputs",
    ["-i w.npy -i f.npy", "-i w.npy f.npy", "-i f.npy -i words=w.npy", "-i named.npz", "-i ordered.npz"],
)
def test_inputs_by_order_and_by_name(models, two_inputs, saved_inputs, inputs):
    cli("predict", models / "two_inputs.wmap", *inputs.split(), "-o", "y.npz")
    result = np.load("y.npz")
    assert result.files == ["topic", "score"]
    for name in result.files:
        assert_close(result[name], two_inputs[name])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-i w.npy", "'features' is missing"),
        ("-i w.npy f.npy f.npy", "3 arrays are given"),
        ("-i word=w.npy f.npy", "no input named 'word'"),
        ("-i words=w.npy named.npz", "'words' is given twice"),
        ("-i w.npy w.npy", "(?, 2, 3)"),
        ("-i text.npy f.npy", "string"),
        ("-i objects.npy f.npy", "objects.npy: holds pickled Python objects"),
        ("-i w.npy cut.npy", "cut.npy: is cut off"),
        ("-i w.npy none.npy", "none.npy: cannot open"),
        ("-i w.npy f.npy -o y.npy", "has 2 outputs"),
        ("-i named.npz -o named.npz", "is an input"),
    ],
)
def test_wrong_inputs(models, saved_inputs, words, message):
    before = sorted(os.listdir())
    assert message in cli("predict", models / "two_inputs.wmap", *words.split(), status=1).stderr
    assert sorted(os.listdir()) == before


def test_an_array_that_reads_in_two_ways_is_one_example_with_a_note():
    keras_model({"class_name": "Activation", "config": {"name": "a", "activation": "relu"}}, shape=(None, 1))
    weightmap.convert("source", "m.wmap")
    for given, read, noted in [((5, 1), [1, 5, 1], True), ((5, 3), [5, 3, 1], False), ((1, 1), [1, 1, 1], False)]:
        np.save("x.npy", np.ones(given))
        done = cli("predict", "m.wmap", "m.wmap", "--mean", "-i", "x.npy", "--json")
        result = json.loads(done.stdout)
        assert result["outputs"][0]["shape"] == read
        assert done.stderr.count("one example, (1, 5, 1); Keras would read it as (5, 1, 1)") == noted
        assert done.stderr.splitlines() == [f"weightmap: note: {note}" for note in result.get("notes", [])]


def test_ctrl_c_ends_predict_within_one_long_sequence(models):
    features = weightmap.load(models / "gru.wmap").inputs[0].shape[2]
    np.lib.format.open_memmap("x.npy", "w+", "f4", (1, 20_000_000, features))
    with subprocess.Popen([COMMAND, "predict", models / "gru.wmap", "-i", "x.npy", "-o", "y.npy"]) as command:
        while command.poll() is None and "gru.wmap" not in Path(f"/proc/{command.pid}/maps").read_text():
            time.sleep(0.01)
        command.send_signal(signal.SIGINT)
        assert command.wait() == -signal.SIGINT
    assert os.listdir() == ["x.npy"]


def test_a_float64_model_is_said_to_be_computed_in_float32():
    said = "computes in float64, but weightmap computes it in float32"
    source = ROOT / "tests/fixtures/layers/keras3/precision.keras"
    assert said in cli("convert", source, "-o", "m.wmap").stdout
    assert said in cli("inspect", source).stdout
    assert "source_computes_in_float64" in cli("inspect", "m.wmap").stdout


def test_an_ensemble_is_stacked_or_averaged(ensemble):
    paths, x, keras = ensemble
    np.save("x.npy", x)
    cli("predict", *paths, "-i", "x.npy", "-o", "stacked.npy")
    assert_close(np.load("stacked.npy"), keras)
    (output,) = json.loads(cli("predict", *paths, "-i", "x.npy", "--mean", "--json").stdout)["outputs"]
    assert_close(np.array(output["values"]), keras.mean(axis=0))
    assert paths[1].name in cli("predict", *paths[:2], "-i", "x.npy").stdout


def test_an_ensemble_must_agree(models):
    np.save("x.npy", np.ones((1, 2, 3)))
    assert "must agree" in cli("predict", models / "member.wmap", models / "gru.wmap", "-i", "x.npy", status=1).stderr


def test_the_printed_result_names_the_largest_value(models):
    title, heading, *rows = cli("predict", models / "digits.wmap", "-i", EXAMPLES).stdout.splitlines()
    assert title.endswith("float32 (10, 10)")
    assert [int(row.split()[heading.split().index("argmax")]) for row in rows] == list(range(10))


def test_profile(models):
    words = ["predict", models / "digits.wmap", "-i", EXAMPLES, "--profile"]
    assert "GFLOP/s" in cli(*words).stdout
    steps = json.loads(cli(*words, "--json").stdout)["profile"]
    assert any(step["kind"].startswith("Conv") and step["ms"] > 0 and step["multiply_adds"] > 0 for step in steps)


def test_inspect_shows_the_graph_or_why_there_is_none(models):
    report = json.loads(cli("inspect", models / "two_inputs.wmap", "--json").stdout)
    assert report["inputs"][0] == {"name": "words", "dtype": "int32", "shape": [None, 4], "alias": None}
    assert [port["name"] for port in report["outputs"]] == ["topic", "score"]
    assert {"kind": "Dense", "layer": "score"} in report["operations"]
    assert "(?, 2, 3)" in cli("inspect", models / "two_inputs.wmap").stdout
    assert "square" in cli("inspect", models / "lambda.wmap").stdout
    assert "square" in cli("predict", models / "lambda.wmap", "-i", EXAMPLES, status=1).stderr
