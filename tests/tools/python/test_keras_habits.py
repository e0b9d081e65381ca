"""What users of Keras expect of a model."""

import io
import sys
from pathlib import Path

import numpy as np
import pytest
from support import DEMO, FIXTURES, assert_close

import weightmap


def test_a_model_can_be_called_and_gives_a_dict_on_request(models, two_inputs):
    model = weightmap.load(models / "two_inputs.wmap")
    x = [two_inputs["words"], two_inputs["features"]]
    assert_close(model(x, training=False)[1], two_inputs["score"])
    for named in (model.predict(x, return_dict=True), model.predictor()(x, return_dict=True)):
        assert list(named) == ["topic", "score"]
        assert_close(named["topic"], two_inputs["topic"])
    with pytest.raises(ValueError, match="only predicts"):
        model(x, training=True)


def test_the_summary_has_each_layer_with_its_parameters(models, capsys):
    weightmap.load(models / "two_inputs.wmap").summary()
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"input words: int32 (None, 4)", "embedding Gather 20", "topic Dense, Softmax 45"} <= set(lines)
    assert lines[-1] == "80 parameters"
    printed = []
    weightmap.load(models / "lambda.wmap").summary(print_fn=printed.append)
    assert "cannot predict" in printed[1] and printed[-1] == "8 parameters"


@pytest.fixture
def long_run(models, digits):
    """Doubles the batch until the run shows something."""
    model = weightmap.load(models / "digits.wmap", threads=1)

    def run(verbose, has_shown):
        for copies in 2 ** np.arange(9, 17):
            y = model.predict(np.tile(digits[0], (copies, 1, 1, 1)), batch_size=2, verbose=verbose)
            assert_close(y[-10:], digits[1])
            if has_shown():
                return len(y)

    return run


@pytest.mark.parametrize("verbose", [1, 2])
def test_only_a_long_batch_shows_its_progress(models, digits, long_run, monkeypatch, verbose):
    monkeypatch.setattr(sys, "stderr", shown := io.StringIO())
    weightmap.load(models / "digits.wmap").predict(digits[0], verbose=verbose)
    assert shown.getvalue() == ""
    count = long_run(verbose, shown.getvalue)
    *earlier, last = shown.getvalue().split("\r")
    assert last.startswith(f"{count:,}/{count:,} [{'#' * 24}]") and last.endswith("\n")
    assert bool(earlier) == (verbose == 1)


def test_a_failure_to_draw_the_bar_is_raised(long_run, monkeypatch):
    class Broken(io.StringIO):
        def write(self, text):
            raise BrokenPipeError

    monkeypatch.setattr(sys, "stderr", Broken())
    with pytest.raises(BrokenPipeError):
        long_run(1, lambda: False)


def test_several_sources_convert_in_one_call_whichever_fails(digits):
    summaries = weightmap.convert([DEMO / "digits.h5", FIXTURES / "gru.h5"], "out")
    assert [summary["output"] for summary in summaries] == ["out/digits.wmap", "out/gru.wmap"]
    with pytest.raises(FileNotFoundError, match="missing.h5"):
        weightmap.convert(["missing.h5", DEMO / "digits.h5"], "more")
    assert_close(weightmap.load("more/digits.wmap")(digits[0]), digits[1])
    weightmap.convert([DEMO / "digits.h5"], "one")
    assert Path("one/digits.wmap").is_file()
