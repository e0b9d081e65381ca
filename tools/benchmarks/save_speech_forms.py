#!/usr/bin/env python3
"""Saves the speech workload's model.h5 beside itself as a SavedModel, a .keras and safetensors.

    save_speech_forms.py WORKLOADS

Needs tf_keras and safetensors.
"""

import argparse
from pathlib import Path

import tf_keras
from safetensors.numpy import save_file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", type=Path)
    folder = parser.parse_args().workloads / "speech"
    model = tf_keras.models.load_model(folder / "model.h5", compile=False)
    model.save(str(folder / "saved_model"))
    model.save(str(folder / "model.keras"))
    save_file(
        {weight.name.removesuffix(":0"): weight.numpy() for weight in model.weights}, folder / "model.safetensors"
    )


if __name__ == "__main__":
    main()
