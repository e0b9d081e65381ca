"""Converts live Keras models of both generations."""

from pathlib import Path

import numpy as np
import pytest
from support import assert_close, normal, ports

import weightmap

tf = pytest.importorskip("tensorflow")


def converted(model, **options):
    weightmap.convert(model, "m.wmap", **options)
    return weightmap.load("m.wmap")


def test_a_custom_layer_converts_with_augmentation_and_dropout_off(keras):
    class Gate(keras.layers.Layer):
        def build(self, shape):
            self.gain = self.add_weight(name="gain", shape=shape[-1:], initializer="random_normal")

        def call(self, x):
            return x * tf.sigmoid(x * self.gain)

    layers = keras.layers
    stack = [keras.Input((None, None, 3), name="image"), layers.RandomFlip(), layers.Conv2D(4, 3), Gate()]
    model = keras.Sequential([*stack, layers.Dropout(0.5), layers.GlobalAveragePooling2D()], name="gated")
    summary = weightmap.convert(model)
    assert (summary["source"], summary["graph"], Path(summary["output"]).name) == ("gated", True, "gated.wmap")
    ours = weightmap.load("gated.wmap")
    assert ports(ours.inputs) == {"image": (None, None, None, 3)}
    x = normal(5, 9, 11, 3)
    assert_close(ours.predict(x), model(x, training=False).numpy())


def test_lists_keep_the_names_and_order_of_the_model(keras):
    z, a = keras.Input((3,), name="z"), keras.Input((2,), name="a.1")
    both = keras.layers.concatenate([z, a])
    model = keras.Model([z, a], [keras.layers.Dense(2, name="y")(both), keras.layers.Dense(1, name="b")(both)])
    ours = converted(model)
    assert [port.name for port in ours.inputs + ours.outputs] == ["z", "a.1", "y", "b"]
    x = [normal(4, 3), normal(4, 2)]
    for found, expected in zip(ours.predict(x), model(x), strict=True):
        assert_close(found, expected.numpy())


@pytest.mark.filterwarnings("ignore:.*keys in the")
def test_dicts_give_their_keys_as_names(keras):
    inputs = {"Sepal width": keras.Input((1,)), "Petal=length": keras.Input((2,))}
    hidden = keras.layers.Dense(3)(keras.layers.concatenate(list(inputs.values())))
    model = keras.Model(inputs, {"score": hidden, "class (soft)": keras.layers.Softmax()(hidden)})
    ours = converted(model)
    assert [port.name for port in ours.outputs] == ["class (soft)", "score"]
    x = {"Sepal width": normal(4, 1), "Petal=length": normal(4, 2)}
    assert_close(ours.predict(x)[1], model(x)["score"].numpy())


def test_an_input_that_inference_ignores_stays_an_input(keras):
    x, label = keras.Input((3,), name="x"), keras.Input((1,), name="label")

    class First(keras.layers.Layer):
        def call(self, pair):
            return 2 * pair[0]

    ours = converted(keras.Model([x, label], First()([x, label])))
    assert_close(ours.predict([np.ones((1, 3)), np.zeros((1, 1))]), np.full((1, 3), 2.0))


@pytest.mark.parametrize("called", [False, True])
def test_a_sequential_without_an_input_does_not_keep_the_batch_size_of_its_first_call(keras, called):
    model = keras.Sequential([keras.layers.Dense(2)])
    if called:
        model(normal(4, 3))
    ours = converted(model, example=None if called else normal(4, 3))
    assert ours.inputs[0].shape == (None, 3)
    assert_close(ours.predict(normal(7, 3)), model(normal(7, 3)).numpy())


def subclassed(keras, *layers):
    class Stack(keras.Model):
        def __init__(self):
            super().__init__()
            self.stack = list(layers)

        def call(self, x):
            for layer in self.stack:
                x = layer(x)
            return x

    return Stack()


def test_a_subclassed_model_needs_an_example_until_it_has_been_called(keras):
    model = subclassed(keras, keras.layers.Flatten(), keras.layers.Dense(2))
    with pytest.raises(ValueError, match="give example="):
        weightmap.convert(model, "m.wmap")
    x = normal(3, 4, 5)
    expected = model(x).numpy()
    ours = converted(model)
    assert ours.inputs[0].shape == (None, 4, 5)
    assert_close(ours.predict(x), expected)


def test_the_lengths_of_an_example_stay_open_where_the_model_allows(keras):
    layers = keras.layers
    model = subclassed(keras, layers.Embedding(20, 4), layers.Conv1D(3, 2), layers.GlobalMaxPooling1D())
    ours = converted(model, example=np.array([[3, 1, 4, 1, 5, 9]], "i4"))
    assert ours.inputs[0] == ("x", "int32", (None, None))
    x = np.arange(18, dtype="i4").reshape(2, 9)
    assert_close(ours.predict(x), model(x).numpy())


def test_a_stateful_model_is_left_as_it_was_and_goes_on_from_there(keras):
    lstm = keras.layers.LSTM(3, stateful=True)
    model = keras.Sequential([keras.Input((None, 2), batch_size=1), lstm])
    x = normal(1, 5, 2)
    model(x)
    before = [state.numpy() for state in lstm.states]
    stream = converted(model).predictor()
    np.testing.assert_array_equal([state.numpy() for state in lstm.states], before)
    for _ in range(2):
        assert_close(stream.predict(x), model(x).numpy())


def test_weights_have_their_keras_names_and_order(keras):
    layers = [keras.layers.Dense(3, name=name) for name in "zyxwvut"] + [keras.layers.BatchNormalization()]
    model = keras.Sequential([keras.Input((3,)), *layers])
    ours = converted(model)
    np.testing.assert_array_equal(ours["y/kernel"], layers[1].kernel.numpy())
    for found, expected in zip(ours.get_weights(), model.get_weights(), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_rounding_follows_the_check(keras):
    model = keras.Sequential([keras.Input((256,)), keras.layers.Dense(256)])
    summary = weightmap.convert(model, "m.wmap", dtype="bf16")
    assert summary["rounded_tensors"] == 1
    x = normal(1, 256)
    assert 1e-3 < np.abs(weightmap.load("m.wmap").predict(x) - model(x).numpy()).max() < 3e-2


def test_a_model_of_raw_text_with_its_own_standardiser(keras):
    def standardize(text):
        return tf.strings.regex_replace(tf.strings.lower(text), "<br />", " ")

    text = keras.Input((1,), dtype="string", name="text")
    ids = keras.layers.TextVectorization(standardize=standardize, vocabulary=["café", "東京", "fine"])(text)
    model = keras.Model(text, keras.layers.Embedding(5, 3)(ids))
    reviews = [["Fine<br />café"], [""], ["東京 unseen fine"]]
    assert_close(converted(model).predict(reviews), model(tf.constant(reviews)).numpy())


def test_a_model_that_takes_only_known_words_and_gives_strings(keras):
    word = keras.Input((), dtype="string", name="word")
    ids = keras.layers.StringLookup(vocabulary=["one", "two"], num_oov_indices=0)(word)
    ours = converted(keras.Model(word, keras.layers.StringLookup(vocabulary=["één", "二"], invert=True)(ids + 1)))
    assert ours.predict(["two", "one"]).tolist() == ["二", "één"]
    with pytest.raises(ValueError, match="'three' is not in the vocabulary"):
        ours.predict(["three"])


def test_the_seeded_trial_meets_the_vocabulary(keras):
    class Unfaithful(keras.layers.Layer):
        def call(self, ids):
            return ids if tf.executing_eagerly() else ids * 2  # They agree on unknown words, whose id is 0.

    word = keras.Input((), dtype="string")
    model = keras.Model(word, Unfaithful()(keras.layers.StringLookup(vocabulary=["rare"])(word)))
    with pytest.raises(weightmap.UnsupportedError, match="differs from the original"):
        weightmap.convert(model, "m.wmap")


def test_a_complex_input_is_refused_by_name(keras):
    waves = keras.Input((1,), dtype="complex64", name="waves")
    with pytest.raises(weightmap.UnsupportedError, match="input 'waves' is of type complex64"):
        weightmap.convert(keras.Model(waves, keras.layers.Flatten()(waves)), "m.wmap")


def test_another_backend_is_refused_with_the_way_out(monkeypatch):
    keras = pytest.importorskip("keras")
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    monkeypatch.setattr(keras.backend, "backend", lambda: "jax")
    with pytest.raises(weightmap.UnsupportedError, match="is on jax.*KERAS_BACKEND=tensorflow"):
        weightmap.convert(model, "m.wmap")
