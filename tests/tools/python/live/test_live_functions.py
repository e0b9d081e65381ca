"""Converts live modules and functions, and checks what a failed conversion leaves."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from support import assert_close, examples, normal, ports

import weightmap

tf = pytest.importorskip("tensorflow")


class Affine(tf.Module):
    def __init__(self):
        super().__init__()
        self.kernel = tf.Variable(normal(3, 2), name="kernel")

    def __call__(self, x, training=True):
        return tf.nn.dropout(x @ self.kernel, 0.5) if training else x @ self.kernel

    @tf.function(input_signature=[tf.TensorSpec([None, 3]), tf.TensorSpec([], name="gain")])
    def scaled(self, x, factor):
        return {"y": factor * (x @ self.kernel)}


def converted(model, **options):
    weightmap.convert(model, "m.wmap", **options)
    return weightmap.load("m.wmap")


def test_a_module_is_called_without_training_on_its_example():
    module, x = Affine(), normal(5, 3)
    with pytest.raises(ValueError, match="give example="):
        weightmap.convert(module, "m.wmap")
    ours = converted(module, example=np.ones((1, 3)))
    assert ports(ours.inputs) == {"x": (None, 3)}
    assert_close(ours.predict(x), x @ module.kernel.numpy())


def test_a_method_converts_by_name_or_itself_and_takes_a_scalar():
    module, x = Affine(), normal(5, 3)
    for source, options in [(module, {"signature": "scaled"}), (module.scaled, {})]:
        ours = converted(source, **options)
        assert ports(ours.inputs + ours.outputs) == {"x": (None, 3), "gain": (), "y": (None, 2)}
        assert_close(ours.predict({"x": x, "gain": 2}), 2 * x @ module.kernel.numpy())
    with pytest.raises(ValueError, match=r"no function 'other'.*\['scaled'\]"):
        weightmap.convert(module, "m.wmap", signature="other")


def test_a_loaded_saved_model_converts_its_serving_signature():
    module, x = Affine(), normal(5, 3)
    tf.saved_model.save(module, "saved", signatures=module.scaled)
    ours = converted(tf.saved_model.load("saved"))
    assert_close(ours.predict({"x": x, "gain": -1.0}), -x @ module.kernel.numpy())


@pytest.mark.parametrize("specs", [[tf.TensorSpec([2])], [tf.TensorSpec([2]), tf.TensorSpec([], tf.bool)]])
def test_a_training_argument_is_false_whether_or_not_the_signature_has_it(specs):
    @tf.function(input_signature=specs)
    def shift(x, training=True):
        return x + 1 if training else x - 1

    assert_close(converted(shift).predict([3, 4]), np.array([2.0, 3.0]))


def test_an_example_gives_each_parameter_its_value():
    @tf.function
    def outer(rows, columns):
        return rows[:, None] * columns, tf.argmax(columns)

    for example in [(normal(4), normal(6)), {"columns": normal(6), "rows": normal(4)}]:
        ours = converted(outer, example=example)
        assert ports(ours.inputs) == {"rows": (None,), "columns": (None,)}
        product, largest = ours.predict([[1, 2], [3, 5, 4]])
        assert_close(product, np.array([[3.0, 5, 4], [6, 10, 8]]))
        assert (largest.shape, largest) == ((), 1)


def test_a_length_that_python_code_reads_is_fixed_with_a_note():
    function = tf.function(lambda x: x / float(x.shape[1]))
    summary = weightmap.convert(function, "m.wmap", example=normal(2, 4))
    assert any("fixed to (None, 4)" in note for note in summary["notes"])
    assert_close(weightmap.load("m.wmap").predict(np.ones((3, 4))), np.full((3, 4), 0.25))


def test_a_length_that_changes_the_trace_is_fixed():
    function = tf.function(lambda x: x * (x.shape[1] or 4))
    assert converted(function, example=normal(2, 4)).inputs[0].shape == (None, 4)


def test_variables_are_put_back():
    total = tf.Variable([10.0, 20.0])
    add = tf.function(lambda x: total.assign_add(x), input_signature=[tf.TensorSpec([2])])
    stream = converted(add).predictor()
    assert total.numpy().tolist() == [10, 20]
    assert [stream.predict([1, 2]).tolist() for _ in range(2)] == [[11, 22], [12, 24]]


class DiffersWhenTraced(tf.Module):
    def __call__(self, x):
        return x + 0.001 if tf.executing_eagerly() else x + 0.0


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (DiffersWhenTraced(), "differs from the original.*output 'output_0' is off by 0.001"),
        (tf.function(lambda x: x + tf.random.normal(tf.shape(x))), "random"),
        (tf.function(lambda x: tf.where(x > 0)), "Where"),
    ],
)
def test_a_failure_leaves_the_older_container_and_nothing_else(source, message, monkeypatch):
    converted(Affine(), signature="scaled")
    older = Path("m.wmap").read_bytes()
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    with pytest.raises(weightmap.UnsupportedError, match=message) as caught:
        weightmap.convert(source, "m.wmap", example=np.ones((2, 3)))
    assert "weightmap-" not in str(caught.value)
    assert Path("m.wmap").read_bytes() == older
    assert [path.name for path in Path().iterdir() if not path.name.startswith("__")] == ["m.wmap"]


def test_a_check_that_would_compare_nan_with_nan_asks_for_an_example():
    function = tf.function(lambda x: tf.sqrt(x - 5), input_signature=[tf.TensorSpec([None])])
    with pytest.raises(ValueError, match="NaN.*give example="):
        weightmap.convert(function, "m.wmap")
    assert_close(converted(function, example=[6, 7]).predict([9]), np.array([2.0]))


def test_a_seeded_input_grows_until_it_holds_the_models_window():
    kernel = tf.constant(normal(17, 1, 2))
    function = tf.function(lambda x: tf.nn.conv1d(x, kernel, 1, "VALID"), [tf.TensorSpec([None, None, 1])])
    x = normal(1, 20, 1)
    assert_close(converted(function).predict(x), function(x).numpy())


def test_wrong_arguments_are_named():
    with pytest.raises(ValueError, match=r"input 'x' is \(None, 3\), but its example \(2, 4\)"):
        weightmap.convert(Affine(), "m.wmap", signature="scaled", example=[normal(2, 4), 1.0])
    with pytest.raises(ValueError, match="fix= is for files"):
        weightmap.convert(Affine(), "m.wmap", fix={"gain": 1})
    with pytest.raises(TypeError, match="not EagerTensor"):
        weightmap.convert(tf.ones(2), "m.wmap")


def test_the_example_in_the_docs():
    (code,) = (block for block in examples("docs/python.md", "python") if "import keras" in block)
    names = {}
    exec(code, names)
    x = normal(2, 8)
    assert_close(weightmap.load("squared.wmap").predict(x), names["model"](x).numpy())
