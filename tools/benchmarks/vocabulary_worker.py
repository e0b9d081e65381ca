"""One process of the benchmark `vocabulary`.

make WORDS FOLDER                           writes two models and their texts
first|vectorize weightmap|keras FOLDER      prints the seconds, and saves the result
"""

import json
import statistics
import string
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

TEXTS = 256
TOKENS = 100
CALLS = 50


def make(count: int, folder: Path) -> None:
    import keras

    random = np.random.default_rng(0)
    letters = np.array(list(string.ascii_lowercase + "éß"))
    distinct: dict[str, None] = {}
    while len(distinct) < count * 1.05:  # The words past `count` are unknown to the model.
        rows, lengths = letters[random.integers(0, len(letters), (count, 12))].tolist(), random.integers(3, 13, count)
        distinct.update(("".join(row[:length]), None) for row, length in zip(rows, lengths, strict=True))
    words = list(distinct)[: int(count * 1.05)]

    def word() -> str:
        """By Zipf's law, and at times with a capital or punctuation."""
        chosen = words[int(len(words) ** random.random()) - 1]
        return str(random.choice([chosen, chosen.capitalize(), chosen + ",", chosen + "."], p=[0.8, 0.1, 0.05, 0.05]))

    folder.mkdir()
    texts = [" ".join(word() for _ in range(random.integers(TOKENS // 2, TOKENS))) for _ in range(TEXTS)]
    (folder / "texts.json").write_text(json.dumps(texts))
    vectorize = keras.layers.TextVectorization(output_sequence_length=TOKENS)
    vectorize.set_vocabulary(words[:count])
    text = keras.Input((), dtype="string")
    ids = vectorize(text)
    mean = keras.layers.GlobalAveragePooling1D()(keras.layers.Embedding(count + 2, 16)(ids))
    keras.Model(text, ids).save(folder / "vectorizer.keras")
    keras.Model(text, keras.layers.Dense(4)(mean)).save(folder / "classifier.keras")


def loader(side: str, traced: bool) -> Callable[[Path, list[str]], Callable[[], Any]]:
    """Imports what a side needs. The result loads a model, and gives a function that predicts for the texts."""
    if side == "weightmap":
        import weightmap

        def load_container(stem: Path, texts: list[str]) -> Callable[[], Any]:
            model = weightmap.load(stem.with_suffix(".wmap"))
            return lambda: model.predict(texts)

        return load_container

    import keras
    import tensorflow as tf

    tf.constant(0)  # Starts TensorFlow's runtime.

    def load_keras(stem: Path, texts: list[str]) -> Callable[[], Any]:
        model = keras.models.load_model(stem.with_suffix(".keras"))
        # A direct call is Keras's quickest way to a first result, and a trace that to each later one.
        function = tf.function(model) if traced else model
        return lambda: function(tf.constant(texts)).numpy()  # Both sides start from Python's strings.

    return load_keras


def main() -> None:
    task, argument, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    if task == "make":
        make(int(argument), folder)
        return
    load, texts = loader(argument, traced=task == "vectorize"), json.loads((folder / "texts.json").read_text())
    times = []
    if task == "first":
        start = time.perf_counter()
        predict = load(folder / "classifier", texts[:1])
        result = predict()
        times.append(time.perf_counter() - start)
    else:
        predict = load(folder / "vectorizer", texts)
        for _ in range(CALLS):
            start = time.perf_counter()
            result = predict()
            times.append(time.perf_counter() - start)
    np.save(folder / f"{argument}.npy", result)
    print(statistics.median(times))


if __name__ == "__main__":
    main()
