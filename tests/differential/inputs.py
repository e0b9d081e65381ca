"""Random input arrays, by kind."""

import re

import arguments
import numpy as np

BATCH = 2
SHAPES = {
    "vector": (4,),
    "square": (4, 4),
    "sequence": (6, 4),
    "image": (6, 8, 3),
    "features": (4, 6, 4),
    "volume": (4, 5, 4, 2),
    "volumes": (3, 4, 3, 4, 2),
    "audio": (50,),
    "channels": (50, 2),
    **dict.fromkeys(["ids", "keys", "words"], (6,)),
    **dict.fromkeys(["id", "key", "word", "text"], (1,)),
}
WORDS = arguments.WORDS + ["", "unknown", "THE", "CAFÉ", "cat,", "(on)", "[UNK]", "🙂"]
KEYS = arguments.KEYS + [0, -1, 1, 2, 99, 2**32 + 3, -(2**40)]

# The first pattern that a class's name contains gives the kinds of input that suit it.
KINDS = {
    "ConvLSTM1D": ["features"],
    "ConvLSTM2D": ["volume"],
    "ConvLSTM3D": ["volumes"],
    "1D": ["sequence"],
    "2D": ["image", "features"],
    "3D": ["volume"],
    "Embedding": ["ids"],
    "Encoding": ["ids", "id"],
    "IntegerLookup": ["keys", "keys", "key", "ids"],
    "StringLookup": ["words", "words", "word", "ids"],
    "Hashing": ["keys", "words", "key", "word", "id"],
    "HashedCrossing": ["key", "word", "id"],
    "TextVectorization": ["text"],
    "MelSpectrogram": ["audio"],
    "STFTSpectrogram": ["channels"],
    "Rand|Crop|Resizing|Mix|Contrast|Equaliz|Solariz": ["image"],
    "RNN|GRU|LSTM|Bidirectional": ["sequence"],
    "": ["vector", "sequence", "sequence", "features"],
}


def kinds_for(class_name):
    return next(kinds for pattern, kinds in KINDS.items() if re.search(pattern, class_name))


def sentence(numbers):
    return "".join(word + numbers.choice([" ", " ", "  ", "\t", "! "]) for word in numbers.choice(WORDS, 8))[
        : numbers.randint(0, 60)
    ]


def draw(numbers, kind, rows=BATCH):
    shape = (rows, *SHAPES[kind])
    if kind == "text":
        return np.array([[sentence(numbers)] for _ in range(rows)])
    if kind in ("words", "word"):
        return numbers.choice(WORDS, shape)
    if kind in ("keys", "key"):
        return numbers.choice(KEYS, shape).astype("int64")
    if kind in ("ids", "id"):
        array = numbers.randint(0, 9, shape).astype("int32")
    else:
        array = numbers.normal(size=shape).astype("float32")
    if kind in ("ids", "sequence") and numbers.rand() < 0.7:
        array[0, 0] = array[1, 2] = array[1, -1] = 0  # Steps for a mask to find.
    return array
