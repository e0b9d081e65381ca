"""Converts one saved model, and judges what weightmap predicts."""

import subprocess

import formats
import models
import numpy as np

RIGHT = "right"
REFUSED = "refused"
NOT_RUN = "not run by Keras"
NOT_SAVED = "not in the file"  # Keras, loading its own file, agrees with weightmap and not with the original.
INCONSISTENT = "inconsistent in Keras"  # An eager call agrees with weightmap, and not with `predict`.
WRONG = "WRONG"
FAILED = "FAILED"  # A crash, weights that do not convert, or a graph that cannot run on what Keras took.
FAULTS = (WRONG, FAILED)


def run(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=120)
    return done.returncode, " ".join(done.stderr.split())


def difference(found, expected):
    """How the lists of outputs differ, or "" if they agree within 1e-4 of each output's largest magnitude."""
    if [each.shape for each in found] != [each.shape for each in expected]:
        return f"shapes {[each.shape for each in found]}, expected {[each.shape for each in expected]}"
    for position, (ours, theirs) in enumerate(zip(found, expected)):
        ours, theirs = ours.astype("float64"), theirs.astype("float64")
        tolerance = 1e-4 * np.abs(theirs[np.isfinite(theirs)]).max(initial=0) + 1e-6
        differs = ~np.isclose(ours, theirs, rtol=0, atol=tolerance, equal_nan=True)
        if differs.any():
            return (
                f"output {position} has {ours[differs][0]:.6g} for {theirs[differs][0]:.6g}, and {differs.sum()} differ"
            )
    return ""


def agrees(found, compute):
    try:
        return not difference(found, compute())
    except Exception:  # Keras cannot load all that it saves, and not every release runs eagerly.
        return False


def check(keras, weightmap, case, format_name, folder):
    """Returns an outcome and its details."""
    try:
        source, load = formats.SAVERS[format_name](keras, case.model, folder)
    except Exception as error:  # Nor can it save all that it runs.
        return NOT_RUN, models.first_line(error)
    container, result = folder / "model.wmap", folder / "found.npz"
    status, message = run(weightmap, "convert", *source, "-o", container, "--require-graph")
    if status != 0:
        _, is_refusal, reason = message.partition("a graph is required, but there is none: ")
        return (REFUSED, reason) if status == 1 and is_refusal else (FAILED, message)

    np.savez(str(folder / "inputs.npz"), *case.inputs)
    np.savez(str(folder / "expected.npz"), *case.outputs)
    status, message = run(weightmap, "predict", container, "-i", folder / "inputs.npz", "-o", result)
    if status != 0:
        return FAILED, message
    with np.load(str(result)) as archive:
        found = [archive[name] for name in archive.files]
    details = difference(found, case.outputs)
    if not details:
        return RIGHT, ""
    if agrees(found, lambda: models.predict(load(), case.inputs)):
        return NOT_SAVED, details
    return INCONSISTENT if agrees(found, lambda: models.call_eagerly(case.model, case.inputs)) else WRONG, details
