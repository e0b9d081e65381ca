"""Strings to try a model on. They come from its own vocabularies, since unknown words alone would prove little."""

from __future__ import annotations

import heapq

import tensorflow as tf

from weightmap._live.inference import Inference
from weightmap._live.saving import tables_of, trace

WORDS_OF_A_TABLE = 32
AWKWARD_TEXT = "Café,  NAÏVE 東京\tunseen-word!".encode()


def seeded_texts(inference: Inference) -> list[list[bytes]]:
    """Choices of strings, in the order in which to try them. The second serves a model that refuses unknown words."""
    if all(spec.dtype != tf.string for spec in inference.specs):
        return [[]]
    words = _known_words(inference)
    sentence = b" ".join([*words[:4], AWKWARD_TEXT, *(word.upper() + b"." for word in words[-4:])])
    return [[sentence, *words, b""], words] if words else [[sentence, b"word", b""]]


def _known_words(inference: Inference) -> list[bytes]:
    try:
        function, _ = trace(inference, inference.specs)
    except Exception:  # A custom layer may raise anything for a length that is not known.
        return []
    tables = [table for table in tables_of(function) if hasattr(table, "export") and table.key_dtype == tf.string]
    return [word for table in tables for word in heapq.nlargest(WORDS_OF_A_TABLE, table.export()[0].numpy().ravel())]
