"""Strings and data frames as inputs and outputs, in Python and through the command."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, assert_close, cli, run_python

import weightmap

GRAPHS = ROOT / "tests/fixtures/graphs"
TEXTS = ["Café", "", "東京 😀", "a\0b"]
UPPER = ["CAFé", "", "東京 😀", "A\0B"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`upper` maps a vector of strings to capitals, `rows` joins pairs of them, and `table` takes three columns."""
    folder = tmp_path_factory.mktemp("strings")
    weightmap.convert(GRAPHS / "strings/edits/graph.pb", folder / "upper.wmap", output_nodes="upper")
    weightmap.convert(GRAPHS / "strings/arrangements/graph.pb", folder / "rows.wmap", output_nodes="rows")
    weightmap.convert(GRAPHS / "text_layers/exported_feature_space/model", folder / "table.wmap")
    return folder


@pytest.fixture(scope="module")
def table():
    """A data frame, and TensorFlow's output for it."""
    arrays = np.load(GRAPHS / "text_layers/exported_feature_space/runs.npz")
    columns = {name: arrays[f"0.0.input.{name}"][:, 0] for name in ("town", "age", "id")}
    return pd.DataFrame({"unused": None, **columns}), arrays["0.0.output.output_0"]


def encoded(texts):
    return [text.encode() for text in texts]


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        encoded,
        np.array,
        lambda texts: np.array(encoded(texts)),
        lambda texts: np.array(texts, ">U9"),
        lambda texts: np.array(texts, object),
        lambda texts: np.array(texts, np.dtypes.StringDType()),
        lambda texts: np.array(texts[::-1], object)[::-1],
        lambda texts: [[text] for text in texts],
        lambda texts: [np.array(texts)],
        lambda texts: {"x": texts},
        pd.Series,
        lambda texts: pd.Series(texts, dtype="string"),
        lambda texts: pd.DataFrame({"label": 1, "x": texts}),
        lambda texts: pd.DataFrame({"review": texts}),
    ],
)
def test_every_form_of_strings(folder, form):
    model = weightmap.load(folder / "upper.wmap")
    assert model.inputs == (("x", "string", (None,)),)
    for predict in (model.predict, model.predictor().predict, weightmap.ModelPool(folder)["upper"].predict):
        found = predict(form(TEXTS))
        assert found.dtype == object and found.tolist() == UPPER


def test_a_result_as_large_as_those_whose_memory_numpy_takes_over():
    weightmap.convert(GRAPHS / "strings/arrangements/graph.pb", "m.wmap", output_nodes="repeated")
    found = weightmap.load("m.wmap").predict(np.full((2**18, 2), "a", object))
    assert found.shape == (2**18, 4) and found[-1].tolist() == ["a", "a", "é", "é"]


def test_a_lone_string_is_one_example(folder):
    model = weightmap.load(folder / "upper.wmap")
    assert model.predict("é a").tolist() == model.predict(["é a"]).tolist() == ["é A"]


def test_bytes_that_are_no_text_pass_both_ways(folder):
    model = weightmap.load(folder / "upper.wmap")
    assert model.predict([b"a\xff\0", "b\udcfe"]).tolist() == ["A\udcff\0", "B\udcfe"]
    with pytest.raises(UnicodeEncodeError):
        model.predict(["\ud800"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["a", None], r"'x' must hold strings, but has None at \[1\]; fill in"),
        (pd.Series(["a", np.nan]), r"has nan at \[1\]; fill in"),
        (pd.Series([None, "a"], dtype="string"), r"has <NA> at \[0\]; fill in"),
        (np.arange(2.0), r"has 0.0 at \[0\]$"),
        ([["a", "b"], ["c"]], "equally long"),
    ],
)
def test_what_is_no_string(folder, given, message):
    with pytest.raises(TypeError, match=message):
        weightmap.load(folder / "upper.wmap").predict(given)


def test_a_data_frame_gives_columns_by_name(folder, table):
    frame, expected = table
    model = weightmap.load(folder / "table.wmap")
    for form in (frame, frame.convert_dtypes(), frame.astype({"town": "category", "id": object})):
        assert_close(model.predict(form), expected)
    assert_close(model.predict({name: frame[name].tolist() for name in ("id", "age", "town")}), expected)
    with pytest.raises(ValueError, match=r"no column for the model's inputs \['age'\]"):
        model.predict(frame.drop(columns="age"))
    with pytest.raises(ValueError, match=r"\['id'\] more than once"):
        model.predict(pd.concat([frame, frame["id"]], axis=1))
    with pytest.raises(TypeError, match="'id' must hold real numbers"):
        model.predict(frame.astype({"id": str}))


def test_a_data_frame_is_one_array_for_an_input_of_several_values(folder):
    frame = pd.DataFrame({"x": ["a", "b"], "y": ["c", "d"]})
    assert weightmap.load(folder / "rows.wmap").predict(frame).tolist() == ["a c", "b d"]


def test_ids_in_an_object_column_keep_their_bits():
    weightmap.convert(GRAPHS / "strings/numbers_as_text/graph.pb", "m.wmap", output_nodes="digits")
    ids = [2**53 + 1, -(2**63)]
    assert weightmap.load("m.wmap").predict(np.array([ids], object)).tolist() == [[str(each) for each in ids]]


def test_an_id_that_would_widen_a_bincount():
    weightmap.convert(GRAPHS / "strings/bincounts/model", "m.wmap", output_nodes="at_least")
    with pytest.raises(ValueError, match="7 would need more than the 7 bins"):
        weightmap.load("m.wmap").predict([[0, 1, 2, 3, 6, 7]])


def test_pandas_is_not_imported(folder):
    code = "import sys, weightmap; weightmap.load(sys.argv[1]).predict(['a']); print('pandas' in sys.modules)"
    assert run_python(code, folder / "upper.wmap") == "False\n"


@pytest.mark.parametrize("dtype", ["<U5", ">U5", "S12"])
@pytest.mark.parametrize("order", "CF")
def test_the_command_reads_and_writes_string_arrays(folder, dtype, order):
    pairs = np.array(encoded(TEXTS) if dtype[0] == "S" else TEXTS, dtype).reshape(2, 2).copy(order)
    np.save("x.npy", pairs)
    np.savez_compressed("x.npz", x=pairs)
    cli("predict", folder / "rows.wmap", "-i", "x.npy", "-o", "y.npz")
    cli("predict", folder / "rows.wmap", "-i", "x.npz", "-o", "y.npy")
    assert np.load("y.npy").tolist() == np.load("y.npz")["rows"].tolist() == ["Café ", "東京 😀 a\0b"]


def test_the_command_shows_text_as_text_and_loses_no_byte(folder):
    np.save("x.npy", np.array(["東京".encode(), b"a\xff\x1b"]))
    words = ["predict", folder / "upper.wmap", "-i", "x.npy"]
    printed = cli(*words).stdout
    assert "upper: string (2,)" in printed and '"東京"' in printed and r'"A\xff\x1b"' in printed.replace("FF", "ff")
    as_json = cli(*words, "--json").stdout
    assert "東京" in as_json and json.loads(as_json)["outputs"][0]["values"] == ["東京", "A\udcff\x1b"]
    cli(*words, "-o", "y.npy")
    assert np.load("y.npy").tolist() == ["東京", "A\udcff\x1b"]
    assert json.loads(cli(*words[:-1], "y.npy", "--json").stdout)["outputs"] == json.loads(as_json)["outputs"]


def test_the_command_takes_a_lone_string(folder):
    np.save("x.npy", "a")
    assert '"values": ["A"]' in cli("predict", folder / "upper.wmap", "-i", "x.npy", "--json").stdout


def test_a_string_that_numpy_would_shorten_is_not_written():
    weightmap.convert(GRAPHS / "strings/edits/graph.pb", "m.wmap", output_nodes="stripped")
    np.save("x.npy", ["a\0 "])
    assert "ends with a NUL" in cli("predict", "m.wmap", "-i", "x.npy", "-o", "y.npy", status=1).stderr
    assert not Path("y.npy").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-1], "x.npy: is cut off"),
        (lambda data: data[:-4] + b"\0\xd8\0\0", "x.npy: a string holds the code point 55296"),
        (lambda data: data.replace(b"<U2", b"<U0"), "found the dtype '<U0'"),
    ],
)
def test_a_damaged_string_array(folder, change, message):
    np.save("x.npy", ["ab", "cd"])
    Path("x.npy").write_bytes(change(Path("x.npy").read_bytes()))
    assert message in cli("predict", folder / "upper.wmap", "-i", "x.npy", status=1).stderr


def test_an_ensemble_stacks_strings_but_has_no_mean(folder):
    weightmap.convert(GRAPHS / "strings/edits/graph.pb", "lower.wmap", output_nodes="lower")
    np.save("x.npy", ["Ab", "é"])
    words = ["predict", folder / "upper.wmap", "lower.wmap", "-i", "x.npy"]
    cli(*words, "-o", "y.npy")
    assert np.load("y.npy").tolist() == [["AB", "é"], ["ab", "é"]]
    assert "which have no mean" in cli(*words, "--mean", status=1).stderr


def test_inspect_and_bench_know_string_inputs(folder):
    shutil.copy(folder / "table.wmap", ".")
    inputs = json.loads(cli("inspect", "table.wmap", "--json").stdout)["inputs"]
    assert {port["name"]: port["dtype"] for port in inputs}["town"] == "string"
    report = cli("bench", "table.wmap", "--runs", "1", "--cache", "warm", "--paging", "lazy", "--json").stdout
    assert json.loads(report)["results"][0]["first_prediction_ms"] > 0
