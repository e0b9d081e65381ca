"""Converts a model that lives in this process. Nothing outside this package imports TensorFlow."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from weightmap._converter import convert_file
from weightmap._errors import Error, UnsupportedError
from weightmap._inputs import Array
from weightmap._live.arguments import example_for_specs
from weightmap._live.functions import function_to_convert, inference_of_function
from weightmap._live.inference import Inference
from weightmap._live.keras_models import inference_of_keras_model
from weightmap._live.saving import save_traced, trace
from weightmap._live.trials import Plan, Trial, plans_for
from weightmap._model import Predictor, load

RELATIVE_TOLERANCE = 1e-4  # Of an output's largest magnitude.
ABSOLUTE_TOLERANCE = 1e-6
_ADVICE = re.compile(r"--(define|fix|input-node|output-node|signature)\b|this would work: |^in Python, ")


def convert_live(model: Any, example: Any, signature: str | None, output_options: list[str]) -> dict[str, Any]:
    """`output_options` are the converter's options for the container: its path and its dtype."""
    inference = _inference_of(model, example, signature)
    plans = plans_for(inference)
    with tempfile.TemporaryDirectory(prefix="weightmap-") as scratch:
        # The converter names the default output after this folder.
        saved = Path(scratch, "traced", re.sub(r"[^\w-]", "_", inference.name))
        try:
            options, notes = _save_first_that_matches(inference, plans, saved, Path(scratch, "trial.wmap"))
            summary = convert_file(saved, options + output_options)
        except Error as error:
            error.args = (str(error).replace(str(saved), inference.name),)
            raise
    summary["source"] = inference.name
    summary["notes"] += notes
    return summary


def _inference_of(model: Any, example: Any, signature: str | None) -> Inference:
    # tf.keras, tf_keras and Keras 3 have no base class in common.
    if signature is None and hasattr(model, "get_weights") and hasattr(model, "build"):
        inference = inference_of_keras_model(model, example)
    else:
        inference = inference_of_function(*function_to_convert(model, signature), example)
    for name, spec in zip(inference.input_names, inference.specs, strict=True):
        if not (spec.dtype.is_floating or spec.dtype.is_integer or spec.dtype.is_bool or spec.dtype.name == "string"):
            raise UnsupportedError(
                f"{inference.name}: input {name!r} is of type {spec.dtype.name}, and inputs must be real numbers "
                "or strings; convert the part of the model that follows its preprocessing"
            )
    if example is not None and inference.example is None:
        inference.example = example_for_specs(inference, example)
    return inference


def _save_first_that_matches(
    inference: Inference, plans: list[Plan], saved: Path, container: Path
) -> tuple[list[str], list[str]]:
    """Returns the options that convert `saved`, and a note if axes that the model leaves open had to be fixed."""
    first_refusal = None
    for plan in plans:
        try:
            options = _save_and_check(inference, plan, saved, container)
        except UnsupportedError as refusal:
            if plan is plans[-1]:
                if not all(spec.shape[1:].is_fully_defined() for spec in plan.specs if spec.shape.rank):
                    refusal.args = (f"{refusal}. If an open length is the cause, example= lets it be fixed",)
                raise
            first_refusal = first_refusal or refusal
        else:
            break
    if first_refusal is None:
        return options, []
    shapes = ", ".join(str(spec.shape) for spec in plan.specs)
    return options, [f"the inputs are fixed to {shapes}; with more axes open: {first_refusal}"]


def _save_and_check(inference: Inference, plan: Plan, saved: Path, container: Path) -> list[str]:
    try:
        function, output_names = trace(inference, plan.specs)
    except Exception as error:  # A custom layer may raise anything for a length that is not known.
        shapes = ", ".join(str(spec.shape) for spec in plan.specs)
        raise UnsupportedError(f"{inference.name}: TensorFlow cannot trace the model for inputs of {shapes}") from error
    options = save_traced(inference, function, output_names, saved)
    summary = convert_file(saved, [*options, "-o", str(container)])
    if not summary["graph"]:
        # The converter's advice names its options or this very call, so it applies only to files.
        causes = [part for part in summary["no_graph_reason"].split("; ") if not _ADVICE.search(part)]
        raise UnsupportedError(f"{inference.name}: cannot be converted: {'; '.join(causes)}")
    model = load(container)
    for trial in plan.trials:
        _check(model.predictor(), trial, output_names, inference.name)
    return options


def _check(predictor: Predictor, trial: Trial, output_names: list[str], model_name: str) -> None:
    shapes = ", ".join(str(array.shape) for array in trial.inputs)
    for expected in trial.results:
        try:
            found = predictor.predict(trial.inputs)
        except ValueError as error:
            cause = str(error).removeprefix(f"{predictor.model.path}: ")
            raise UnsupportedError(f"{model_name}: the converted model refuses inputs of {shapes}: {cause}") from None
        for name, ours, theirs in zip(output_names, found if len(expected) > 1 else [found], expected, strict=True):
            if difference := _difference(ours, theirs):
                raise UnsupportedError(
                    f"{model_name}: the converted model differs from the original, so nothing was written: for "
                    f"inputs of {shapes}, output {name!r} {difference}. A model must compute the same when traced by "
                    "tf.function as when called, and in float32"
                )


def _difference(found: Array, expected: Array) -> str | None:
    if found.shape != expected.shape:
        return f"has the shape {found.shape}, not {expected.shape}"
    if expected.dtype.kind == "O":
        found = np.frompyfunc(lambda text: text.encode(errors="surrogateescape"), 1, 1)(found.ravel())
        expected = expected.ravel()
    if expected.dtype.kind in "biuO":
        count = np.count_nonzero(found != expected)
        return f"differs in {count} of {expected.size} values" if count else None
    found, expected = found.astype(np.float64), expected.astype(np.float64)
    tolerance = RELATIVE_TOLERANCE * np.abs(expected[np.isfinite(expected)]).max(initial=0) + ABSOLUTE_TOLERANCE
    wrong = ~np.isclose(found, expected, rtol=0, atol=tolerance, equal_nan=True)
    if not wrong.any():
        return None
    return f"is off by {np.abs(found[wrong] - expected[wrong]).max():.3g}, where {tolerance:.3g} is allowed"
