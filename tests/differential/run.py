"""Compares weightmap with whichever Keras is installed: run.py WEIGHTMAP [--module tf_keras] [--models N]

It builds a model around each class of keras.layers and each function of keras.ops, and then random models, saves each
in every format, and requires the prediction to be right or the model to be refused. Exits 1 otherwise.
A case depends only on its name, so `--only NAME --keep FOLDER` repeats one. Runs on Python 3.7 and later.
"""

import argparse
import collections
import fnmatch
import importlib
import os
import random
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import compare
import formats
import models


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weightmap", help="the program")
    parser.add_argument("--module", default="keras", help="keras, tf_keras or tensorflow.keras")
    parser.add_argument("--models", type=int, default=300, help="how many random models")
    parser.add_argument("--seed", type=int, default=0, help="part of each case's name")
    parser.add_argument(
        "--only", nargs="+", default=["*"], metavar="PATTERN", help="such as 'layer-Conv*' or 'random-*'"
    )
    parser.add_argument("--formats", nargs="+", choices=sorted(formats.SAVERS), help="default: all that Keras has")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="copy the files of each fault there")
    parser.add_argument("--verbose", action="store_true", help="also print refusals, and what Keras could not run")
    return parser.parse_args()


def check_case(keras, arguments, name, build):
    """Yields a format, an outcome and its details."""
    try:
        case = build(random.Random(name))
    except models.Unbuildable as error:
        yield "", compare.NOT_RUN, str(error)
        return
    for format_name in arguments.formats or formats.available(keras):
        with tempfile.TemporaryDirectory() as folder:
            outcome, details = compare.check(keras, arguments.weightmap, case, format_name, Path(folder))
            if outcome in compare.FAULTS and arguments.keep:
                kept = arguments.keep / f"{name}-{format_name}"
                shutil.rmtree(kept, ignore_errors=True)
                shutil.copytree(folder, kept)
        yield format_name, outcome, f"{details} [{case.description}]"


def main():
    arguments = parse_arguments()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    warnings.simplefilter("ignore")
    keras = importlib.import_module(arguments.module)
    counts = collections.Counter()
    for name, build in models.all_cases(keras, arguments.seed, arguments.models):
        if not any(fnmatch.fnmatchcase(name, pattern) for pattern in arguments.only):
            continue
        models.clear_session(keras)
        for format_name, outcome, details in check_case(keras, arguments, name, build):
            counts[outcome] += 1
            if outcome in (*compare.FAULTS, compare.NOT_SAVED, compare.INCONSISTENT) or (
                arguments.verbose and outcome != compare.RIGHT
            ):
                print(f"{outcome}: {name} {format_name}: {details}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return 0 if counts[compare.RIGHT] and not any(counts[fault] for fault in compare.FAULTS) else 1


if __name__ == "__main__":
    sys.exit(main())
