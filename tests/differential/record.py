"""Records what the installed Keras saves and computes, for replay.py: record.py FOLDER [--module tf_keras]

It builds models around each class of keras.layers and each function of keras.ops, and then random ones. Each gets a
folder with its saved files, its inputs and outputs, and case.json. A case depends only on its name, and one that FOLDER
has already is skipped, so a recording can be resumed or extended. Runs on Python 3.7 and later.
"""

import argparse
import contextlib
import fnmatch
import gc
import importlib
import io
import json
import logging
import os
import random
import warnings
import zlib
from pathlib import Path

import numpy as np

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # TensorFlow reads it as it is imported.

import formats  # noqa: E402
import models  # noqa: E402
import running  # noqa: E402


def add_options(parser):
    parser.add_argument("--module", default="keras", help="keras, tf_keras or tensorflow.keras")
    parser.add_argument("--models", type=int, default=300, help="how many random models")
    parser.add_argument("--variants", type=int, default=1, help="how many models around each class and function")
    parser.add_argument("--seed", type=int, default=0, help="the last part of each case's name")
    parser.add_argument(
        "--only", nargs="+", default=["*"], metavar="PATTERN", help="such as 'layer-Conv*' or 'random-*'"
    )
    parser.add_argument(
        "--graph-every",
        type=int,
        default=1,
        metavar="N",
        help="save one case in N as a TensorFlow graph too, which is slow; 0 for none",
    )


def chosen_cases(arguments):
    """Yields Keras, and each case's name and builder."""
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    if arguments.module == "tf_keras":
        os.environ["TF_USE_LEGACY_KERAS"] = "1"  # Some of its layers use `tf.keras`, which would be Keras 3.
    keras = importlib.import_module(arguments.module)
    gc.freeze()  # Otherwise each collection walks through all of TensorFlow's modules.
    for name, build in models.all_cases(keras, arguments.seed, arguments.variants, arguments.models):
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in arguments.only):
            yield keras, name, build


def record_case(keras, build, folder, with_graph):
    """Returns the contents of case.json."""
    running.clear_session(keras)
    try:
        case = build(random.Random(folder.name))
    except models.Unbuildable as error:
        return {"not_run": str(error)}
    for position, array in enumerate(case.inputs):
        np.save(str(folder / f"input_{position}.npy"), array)
    np.savez(str(folder / "outputs.npz"), *case.outputs)
    sources, unsaved = {}, {}
    for name in formats.available(keras):
        if with_graph or name not in formats.GRAPHS:
            try:
                sources[name] = formats.save(name, keras, case.model, folder)
            except Exception as error:  # Keras cannot save all that it runs.
                unsaved[name] = models.first_line(error)
    return {
        "description": case.description,
        "output_names": formats.output_names(keras, case.model),
        "sources": sources,
        "unsaved": unsaved,
    }


def record(arguments, root):
    for keras, name, build in chosen_cases(arguments):
        summary = root / name / "case.json"
        if summary.exists():
            continue
        summary.parent.mkdir(parents=True, exist_ok=True)
        # Stays if TensorFlow aborts, so that the next run gets past this case.
        summary.write_text(json.dumps({"not_run": "the recording ended here"}))
        with_graph = arguments.graph_every and zlib.crc32(name.encode()) % arguments.graph_every == 0
        with contextlib.redirect_stdout(io.StringIO()):
            summary.write_text(json.dumps(record_case(keras, build, summary.parent, with_graph), indent=1))


def record_second_opinions(arguments, root, names):
    """Adds what `predict` gives, and what each saved file gives when it is loaded again. Both are slow."""
    for keras, name, build in chosen_cases(arguments):
        if name not in names:
            continue
        folder = root / name
        running.clear_session(keras)
        case = build(random.Random(name))
        with contextlib.suppress(Exception):
            np.savez(str(folder / "predicted.npz"), *running.predict(case.model, case.inputs))
        for format_name in json.loads((folder / "case.json").read_text())["sources"]:
            with contextlib.suppress(Exception):  # Keras cannot load all that it saves.
                outputs = formats.reload(format_name, keras, case.model, folder, case.inputs)
                np.savez(str(folder / f"reloaded-{format_name}.npz"), *outputs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    add_options(parser)
    parser.add_argument(
        "--doubts", nargs="+", default=[], metavar="CASE", help="add second opinions to these recorded cases"
    )
    arguments = parser.parse_args()
    record(arguments, arguments.folder)
    record_second_opinions(arguments, arguments.folder, arguments.doubts)


if __name__ == "__main__":
    main()
