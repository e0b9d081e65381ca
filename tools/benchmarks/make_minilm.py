#!/usr/bin/env python3
"""Saves all-MiniLM-L6-v2, with its trained weights, as a benchmark model: make_minilm.py OUT [minilm]

OUT/minilm/ holds the SavedModel, one text of 128 tokens and TensorFlow's outputs, each in the order of their names.
Needs tensorflow 2.19, tf_keras and transformers 4.49, and downloads the model from Hugging Face.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from transformers import AutoTokenizer, TFAutoModel

NAME = "sentence-transformers/all-MiniLM-L6-v2"
INPUTS = ("attention_mask", "input_ids")
TEXT = "A memory-mapped model opens at once, and every process on the host shares one copy of its weights. " * 5


def main() -> None:
    folder = Path(sys.argv[1], "minilm")
    model = TFAutoModel.from_pretrained(NAME)

    def serve(attention_mask: Any, input_ids: Any) -> dict[str, Any]:
        result = model(input_ids=input_ids, attention_mask=attention_mask, training=False)
        return {"last_hidden_state": result.last_hidden_state, "pooler_output": result.pooler_output}

    signature = tf.function(serve, input_signature=[tf.TensorSpec([None, None], tf.int32, name) for name in INPUTS])
    model.save(folder / "saved_model", signatures={"serving_default": signature}, include_optimizer=False)

    tokenizer = AutoTokenizer.from_pretrained(NAME)
    tokens = tokenizer(TEXT, padding="max_length", truncation=True, max_length=128, return_tensors="np")
    inputs = [tokens[name].astype(np.int32) for name in INPUTS]
    for position, array in enumerate(inputs):
        np.save(folder / f"input_{position}.npy", array)
    np.save(folder / "output_0.npy", signature(*inputs)["last_hidden_state"].numpy())


if __name__ == "__main__":
    main()
