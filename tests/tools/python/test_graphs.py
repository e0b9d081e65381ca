"""The options, names and warnings that belong to TensorFlow's own graphs."""

import shutil

import h5py
import numpy as np
import pytest
from support import DEMO, FIXTURES, ROOT, assert_close, container_of, ports, run_python

import weightmap

GRAPHS = ROOT / "tests/fixtures/graphs"


def converted(source, **options):
    weightmap.convert(GRAPHS / source, "m.wmap", **options)
    return weightmap.load("m.wmap")


def recorded(case, check):
    """TensorFlow's inputs and outputs for the first run of a fixture's check, each by name."""
    arrays = np.load(GRAPHS / case / "runs.npz")
    prefixes = (f"{check}.0.input.", f"{check}.0.output.")
    return [{key.removeprefix(p): arrays[key] for key in arrays if key.startswith(p)} for p in prefixes]


def test_a_signature_and_its_outputs_can_be_chosen():
    inputs, outputs = recorded("calls/signatures", 1)
    model = converted("calls/signatures/model", signature="infer", output_nodes=("y", "other"))
    for found, name in zip(model.predict(inputs), ["y", "other"], strict=True):
        assert_close(found, outputs[name])
    assert ports(converted("calls/signatures/model", signature="infer", output_nodes="other").inputs) == {
        "extra": (None, 1)
    }


@pytest.mark.parametrize("false", [False, 0, 0.0, np.False_])
def test_fix_takes_any_scalar(false):
    inputs, outputs = recorded("tf1_graphs/flags", 4)
    model = converted("tf1_graphs/flags/graph.pb", fix={"Placeholder_6": np.float32(1), "mode": false})
    assert_close(model.predict(inputs), outputs["y"])


def test_a_lambda_can_be_defined_or_left_out():
    x = np.ones((2, 3), "float32")
    before = converted(FIXTURES / "lambda.h5", output_nodes="dense").predict(x)
    model = converted(FIXTURES / "lambda.h5", define={"square": "x * x"})
    assert_close(model.predict(x), before**2)
    assert model.metadata["define:square"] == "x * x"
    with pytest.raises(ValueError, match="column 5"):
        converted(FIXTURES / "lambda.h5", define={"square": "x * y"})
    with pytest.raises(TypeError, match="must be a string"):
        converted(FIXTURES / "lambda.h5", define={"square": lambda x: x * x})


def test_a_node_can_be_fed():
    inputs, outputs = recorded("tf1_graphs/training_checkpoint", 3)
    model = converted("tf1_graphs/training_checkpoint/model", input_nodes=["hidden"], output_nodes=["scores"])
    assert_close(model.predict(inputs), outputs["scores"])


def test_a_scalar_input_is_a_number_and_a_vector_needs_no_batch_axis():
    model = converted("ports/scalar_and_vector/model")
    assert ports(model.inputs) == {"offset": (), "vector": (None,)}
    for offset in (2, 2.0, np.float32(2), np.array(2.0)):
        doubled, shifted = model.predict([offset, [1, 2, 3]])
        assert_close(doubled, np.array(4.0))
        assert_close(shifted, np.array([3.0, 4.0, 5.0]))
    assert_close(model.predict({"vector": np.ones(5), "offset": 1}, batch_size=2)[1], np.full(5, 2.0))
    assert_close(converted("ports/scalar_and_vector/model", output_nodes="doubled").predict(3), np.array(6.0))


@pytest.mark.filterwarnings("ignore:.*not Keras's own")
def test_a_dict_takes_the_names_of_keras_or_of_the_signature():
    inputs, outputs = recorded("keras_signatures/renaming_signature", 0)
    model, x = converted("keras_signatures/renaming_signature/model"), inputs["features"]
    ((name, _, _),) = model.inputs
    assert name == "features"
    for key in ("features", "image"):
        assert_close(model.predict({key: x}), outputs["scores"])
        assert_close(model.predictor().predict({key: x}), outputs["scores"])
    with pytest.raises(ValueError, match=r"inputs are \['features'\] \(in its signature \['image'\]\)"):
        model.predict({"features": x, "image": x})


def test_a_signature_that_is_not_the_keras_models_own_is_warned_of():
    case = "keras_signatures/scaling_signature"
    with pytest.warns(weightmap.ConversionWarning, match="--signature serving_default") as caught:
        converted(f"{case}/model")
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_a_signature_that_is_asked_for_runs_without_a_warning():
    case = "keras_signatures/scaling_signature"
    inputs, outputs = recorded(case, 1)
    assert_close(converted(f"{case}/model", signature="serving_default").predict(inputs), outputs["probabilities"])


@pytest.mark.parametrize(
    ("source", "reason"), [(FIXTURES / "lambda.h5", "Lambda"), (GRAPHS / "tf1_graphs/flags/graph.pb", "--fix")]
)
def test_a_model_that_converts_to_weights_only_is_warned_of(source, reason):
    with pytest.warns(weightmap.ConversionWarning, match=f"cannot predict: .*{reason}"):
        assert not weightmap.convert(source, "m.wmap")["graph"]


@pytest.mark.filterwarnings("error")
def test_a_file_of_weights_gives_no_warning():
    assert len(weightmap.load(container_of({"a": np.ones(2)}))) == 1
    with h5py.File(shutil.copy(FIXTURES / "member.h5", "."), "r+") as file:
        del file.attrs["model_config"]
    assert not weightmap.convert("member.h5")["graph"]


def test_wrong_arguments_are_named():
    with pytest.raises(TypeError, match=r"fix\['mode'\] must be a number or a bool, not 'no'"):
        converted("tf1_graphs/flags/graph.pb", fix={"mode": "no"})
    with pytest.raises(ValueError, match="absent"):
        converted("tf1_graphs/flags/graph.pb", output_nodes=["absent"])
    with pytest.raises(ValueError, match="example= is for a live model"):
        converted("tf1_graphs/flags/graph.pb", example=[1.0])
    with pytest.raises(TypeError, match="source must be a path, a Keras model, .* not dict"):
        weightmap.convert({})


def test_converting_a_file_imports_neither_tensorflow_nor_the_code_that_needs_it():
    code = "import sys, weightmap; weightmap.convert(sys.argv[1]); print(*sys.modules)"
    imported = set(run_python(code, DEMO / "digits.h5").split())
    assert "weightmap._convert" in imported
    assert not imported & {"tensorflow", "keras", "weightmap._live"}
