#!/usr/bin/env python3
"""Train the demo model and write it, with held-out examples, beside this script.

Needs TensorFlow, Keras 3 and scikit-learn. README.md says what each file holds and credits the data.
"""

from pathlib import Path

import keras
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

FOLDER = Path(__file__).parent
SEED = 0


def build_model() -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((8, 8, 1), name="image"),
            keras.layers.Rescaling(1 / 16, name="to_unit_range"),
            keras.layers.Conv2D(16, 3, padding="same", use_bias=False, name="conv_1"),
            keras.layers.BatchNormalization(momentum=0.9, name="norm_1"),
            keras.layers.ReLU(name="relu_1"),
            keras.layers.Conv2D(32, 3, padding="same", activation="relu", name="conv_2"),
            keras.layers.MaxPooling2D(name="pool"),
            keras.layers.Flatten(name="flatten"),
            keras.layers.Dropout(0.3, name="dropout"),
            keras.layers.Dense(48, activation="relu", name="hidden"),
            keras.layers.Dense(10, activation="softmax", name="digit"),
        ],
        name="digits",
    )


def main() -> None:
    keras.utils.set_random_seed(SEED)
    digits = load_digits()
    images = digits.images[..., np.newaxis].astype(np.float32)
    train_images, test_images, train_labels, test_labels = train_test_split(
        images, digits.target, test_size=0.2, stratify=digits.target, random_state=SEED
    )

    model = build_model()
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(train_images, train_labels, epochs=20, verbose=0)
    model.save(FOLDER / "digits.h5", include_optimizer=False)

    outputs = model.predict(test_images, verbose=0)
    print(f"{(outputs.argmax(axis=1) == test_labels).sum()} of {len(test_labels)} held-out digits are right")

    first_of_each_digit = np.unique(test_labels, return_index=True)[1]
    np.save(FOLDER / "examples.npy", test_images[first_of_each_digit])
    np.save(FOLDER / "labels.npy", test_labels[first_of_each_digit])
    np.save(FOLDER / "keras_outputs.npy", outputs[first_of_each_digit])


if __name__ == "__main__":
    main()
