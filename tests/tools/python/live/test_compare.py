"""`compare` with live Keras models of both generations."""

from pathlib import Path

import numpy as np
import pytest
from support import examples, normal, run, run_python

import weightmap

pytest.importorskip("tensorflow")


def saved(model):
    model.set_weights([np.abs(normal(*weight.shape)) / 3 + 0.01 for weight in model.get_weights()])
    model.save("m.keras")
    weightmap.convert("m.keras", "m.wmap")
    return weightmap.load("m.wmap")


def network(keras):
    layers = keras.layers
    base = [keras.Input((8, 8, 3)), layers.Rescaling(0.5), layers.ZeroPadding2D(), layers.Conv2D(4, 3, name="conv")]
    base += [layers.BatchNormalization(name="norm"), layers.ReLU(), layers.Permute((3, 1, 2)), layers.Dropout(0.5)]
    image, steps = keras.Input((8, 8, 3), name="image"), keras.Input((5, 2), name="steps")
    seen = layers.Dense(6, name="dense")(layers.Flatten()(keras.Sequential(base, name="base")(image)))
    seen = layers.Flatten()(layers.Activation("softsign")(layers.Reshape((2, 3))(seen)))
    heard = layers.Bidirectional(layers.LSTM(3, return_sequences=True), name="both")(steps)
    joined = layers.Concatenate()([seen, layers.GlobalMaxPooling1D()(heard)])
    return keras.Model([image, steps], [layers.Dense(2, name="z")(joined), layers.Dense(1, name="a")(joined)])


@pytest.mark.parametrize("changed", ["base/conv", "base/norm", "dense", "both", "a"])
def test_the_first_layer_that_differs_is_named(keras, changed):
    model, x = network(keras), [normal(2, 8, 8, 3), normal(2, 5, 2)]
    ours = saved(model)
    comparison = weightmap.compare(ours, model, x)
    assert comparison, comparison
    assert {"base/conv", "base/norm", "both", "z"} <= {layer.name for layer in comparison.layers}
    layer = model
    for name in changed.split("/"):
        layer = layer.get_layer(name)
    layer.set_weights([weight * 1.1 for weight in layer.get_weights()])
    assert weightmap.compare(ours, model, x).first_difference == changed


def test_a_traced_model_is_compared_by_the_scopes_of_its_nodes(keras):
    class Two(keras.Model):
        def __init__(self):
            super().__init__()
            self.first, self.second = keras.layers.Dense(4, "tanh", name="first"), keras.layers.Dense(2, name="second")

        def call(self, x):
            return self.second(self.first(x) ** 2)

    model, x = Two(), normal(3, 5)
    model(x)
    weightmap.convert(model, "m.wmap", example=x)
    assert [layer.name for layer in weightmap.compare("m.wmap", model, x).layers] == ["first", "second"]
    model.second.set_weights([weight + 1 for weight in model.second.get_weights()])
    assert weightmap.compare("m.wmap", model, x).first_difference == "second"


def test_the_sorted_ports_of_an_export_meet_those_of_keras_by_name():
    keras = pytest.importorskip("keras")
    z, a = keras.Input((3,), name="z"), keras.Input((3,), name="a")

    def model_of(difference):
        return keras.Model([z, a], [keras.layers.Rescaling(i + 1)(difference) for i in range(12)])

    model = model_of(keras.layers.Subtract()([z, a]))
    model.export("exported", verbose=False)
    weightmap.convert("exported", "m.wmap")
    x = {"z": normal(2, 3), "a": np.ones((2, 3))}
    assert weightmap.compare("m.wmap", model, x)
    assert not weightmap.compare("m.wmap", model_of(keras.layers.Subtract()([a, z])), x)
    assert not weightmap.compare("m.wmap", model, list(x.values()))


def test_the_keras_model_keeps_its_state_and_its_methods(keras):
    model = keras.Sequential([keras.Input((3, 2), batch_size=2), keras.layers.GRU(2, stateful=True)])
    ours, x = saved(model), normal(2, 3, 2)
    model(x)
    before = np.array(model.layers[0].states[0])
    assert weightmap.compare(ours, model, x)
    np.testing.assert_array_equal(model.layers[0].states[0], before)
    assert "record" not in repr(getattr(model.layers[0].call, "__code__", ""))


def test_dicts_of_text_and_numbers_reach_the_keras_model(keras):
    inputs = {"word": keras.Input((1,), dtype="string", name="word"), "size": keras.Input((1,), name="size")}
    ids = keras.layers.StringLookup(vocabulary=["a", "b"])(inputs["word"])
    words = keras.layers.Flatten()(keras.layers.Embedding(3, 2, name="words")(ids))
    model = keras.Model(inputs, keras.layers.Dense(1)(keras.layers.Concatenate()([words, inputs["size"]])))
    model.save("m.keras")
    weightmap.convert("m.keras", "m.wmap")
    comparison = weightmap.compare("m.wmap", model, {"size": [1, 2], "word": ["b", "other"]})
    assert comparison and "words" in {layer.name for layer in comparison.layers}


def test_the_tutorial(command_on_path):
    keras = pytest.importorskip("keras")
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2000, "relu"), keras.layers.Dense(30, "softmax")])
    model.save("model.keras")
    np.save("x.npy", normal(8, 4))
    Path("new.csv").write_text("name,a,b,c,d\nfirst,1,2,3,4\n")
    printed = ""
    for language, code in examples("docs/tutorial.md"):
        printed += run_python(code) if language == "python" else run("bash", "-ec", code).stdout
    assert "values within the tolerance" in printed and "All agree" in printed
    assert Path("scores.csv").read_text().splitlines()[1].startswith("first,")
