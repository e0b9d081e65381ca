"""A prediction takes no memory beyond its job, and keeps little."""

import json
import pickle
import shutil

import numpy as np
import pytest
from support import DEMO, cli, keras_model, run_python

import weightmap

MIB = 1 << 20
PROLOGUE = """import numpy as np, weightmap
def mebibytes(key):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(key)) >> 10
x = np.arange(64, dtype="f4").reshape(1, 8, 8, 1)
start = mebibytes("VmRSS")
"""


def enlarger(mebibytes, pooled):
    """A model that enlarges an example to that size, which must be a square, and perhaps returns only its maximum."""
    factor = 64 * int(mebibytes**0.5)
    layers = [{"class_name": "UpSampling2D", "config": {"name": "up", "size": [factor, factor]}}]
    keras_model(
        *layers,
        *[
            {
                "class_name": "MaxPooling2D",
                "config": {"name": "pool", "pool_size": [8 * factor] * 2, "strides": [1, 1], "padding": "valid"},
            }
        ]
        * pooled,
    )
    weightmap.convert("source", "m.wmap", require_graph=True)


@pytest.mark.parametrize(("uses", "most"), [(1, 20), (2, 64 + 20)])
def test_idle_models_keep_one_block_of_scratch_memory_at_most(uses, most):
    enlarger(64, pooled=True)
    code = f"""models = [weightmap.load("m.wmap") for _ in range(4)]
assert all(model.predict(x).item() == 63 for model in models for _ in range({uses}))
print(mebibytes("VmRSS") - start)"""
    assert int(run_python(PROLOGUE + code)) < most


def test_a_large_result_is_held_once_and_belongs_to_the_caller():
    enlarger(64, pooled=False)
    code = """model = weightmap.load("m.wmap")
y = model.predict(x)
peak = mebibytes("VmHWM") - start
y[0, 0, 0, 0] = -1
corner = y[0, ::512, ::512, 0]
del y
model.predict(x + 1)
assert corner[0, 0] == -1 and (corner.ravel()[1:] == x.ravel()[1:]).all()
del corner
print(peak, mebibytes("VmRSS") - start)"""
    peak, left = map(int, run_python(PROLOGUE + code).split())
    assert peak < 64 + 20
    assert left < 20


def test_the_limit_on_scratch_memory_can_be_set_and_the_refusal_says_how():
    enlarger(4, pooled=True)
    x = np.load(DEMO / "examples.npy")[:1]
    strict = weightmap.load("m.wmap", max_scratch_bytes=MIB)
    pool = weightmap.ModelPool(".", max_scratch_bytes=MIB)
    for model in (strict, strict.predictor(), pickle.loads(pickle.dumps(strict)), pool["m"]):
        with pytest.raises(weightmap.LimitError, match=r"limit is 1048576; .*--max-scratch.*max_scratch_bytes"):
            model.predict(x)
    assert weightmap.load("m.wmap", max_scratch_bytes=16 << 30).predict(x).item() == x.max()

    np.save("x.npy", x)
    assert "--max-scratch" in cli("predict", "m.wmap", "-i", "x.npy", "--max-scratch", "1M", status=1).stderr
    cli("predict", "m.wmap", "-i", "x.npy", "--max-scratch", "16GiB")
    assert "--max-scratch" in cli("predict", "m.wmap", "-i", "x.npy", "--max-scratch", "much", status=2).stderr

    bench = ["bench", "m.wmap", "--paging", "lazy", "--cache", "warm", "--runs", "1", "--json", "--max-scratch"]
    assert json.loads(cli(*bench, "5M").stdout)["results"][0]["first_prediction_ms"] > 0
    assert "the limit is 1048576" in json.loads(cli(*bench, "1M").stdout)["results"][0]["note"]
    replay = ["bench", "m.wmap", shutil.copy("m.wmap", "n.wmap"), "--budget", "1G", "--requests", "2"]
    assert "the limit is 1048576" in cli(*replay, "--max-scratch", "1M", status=1).stderr
