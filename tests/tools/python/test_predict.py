import copy
import os
import pickle
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import FIXTURES, assert_close, flip_weight, run_python

import weightmap


def misaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


FORMS = {
    "as it is": lambda x: x,
    "in a list": lambda x: [x],
    "in a tuple": lambda x: (x,),
    "a list of examples": list,
    "nested lists": lambda x: x.tolist(),
    "float64": lambda x: x.astype("f8"),
    "float16": lambda x: x.astype("f2"),
    "uint8": lambda x: x.astype("u1"),
    "int64": lambda x: x.astype("i8"),
    "objects": lambda x: x.astype(object),
    "big-endian": lambda x: x.astype(">f4"),
    "Fortran order": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "misaligned": misaligned,
    "without the last axis": lambda x: x[..., 0],
    "with a spare last axis": lambda x: x[..., np.newaxis],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_input_gives_keras_outputs(models, digits, form):
    x, keras = digits
    assert_close(weightmap.load(models / "digits.wmap").predict(FORMS[form](x)), keras)


def test_batches(models, digits):
    x, keras = digits
    model = weightmap.load(models / "digits.wmap", threads=1)
    for size in (1, 3, 100, None):
        assert_close(model.predict(x, batch_size=size, verbose=0), keras)
    assert_close(model.predict([x[0]]), keras[:1])
    assert model.predict(x[:0]).shape == (0, 10)
    with pytest.raises(ValueError, match="batch_size"):
        model.predict(x, batch_size=0)


def test_results_belong_to_the_caller(models, digits):
    x, keras = digits
    model = weightmap.load(models / "digits.wmap")
    results = [model.predict(x[i : i + 1]) for i in range(10)]
    del model
    assert results[0].flags.writeable
    assert_close(np.concatenate(results), keras)


def test_several_inputs_by_order_and_by_name(models, two_inputs):
    model = weightmap.load(models / "two_inputs.wmap")
    assert model.inputs == (("words", "int32", (None, 4)), ("features", "float32", (None, 2, 3)))
    assert [port.name for port in model.outputs] == ["topic", "score"]
    words, features = two_inputs["words"], two_inputs["features"]
    for given in ([words, features], {"features": features, "words": words.astype("f8")}):
        topic, score = model.predict(given)
        assert_close(topic, two_inputs["topic"])
        assert_close(score, two_inputs["score"])


def test_wrong_inputs_are_named(models, two_inputs):
    model = weightmap.load(models / "two_inputs.wmap")
    words, features = two_inputs["words"], two_inputs["features"]
    for given, kind, text in [
        (words, ValueError, "2 inputs"),
        ({"words": words, "feature": features}, ValueError, "'features'"),
        ([words, features[:, :1]], ValueError, "features"),
        ([words + 10, features], ValueError, "words|embedding"),
        ([words + 0.5, features], ValueError, "words"),
        ([words.astype(str), features], TypeError, "words"),
        ([words, features + 1j], TypeError, "features"),
        ([words, None], TypeError, "features"),
    ]:
        with pytest.raises(kind, match=text):
            model.predict(given)
    assert_close(model.predict([words, features])[1], two_inputs["score"])


def test_a_model_without_a_graph_says_why(models):
    model = weightmap.load(models / "lambda.wmap")
    assert model["dense/kernel"].shape == (3, 2)
    with pytest.raises(weightmap.UnsupportedError, match="square"):
        model.predict(np.ones((1, 3)))


def test_only_a_predictor_carries_state(models):
    saved = np.load(FIXTURES / "recurrent.npz")
    start, rest = saved["x"][:, :3], saved["x"][:, 3:]
    model = weightmap.load(models / "stateful.wmap")
    stream, other = model.predictor(), model.predictor()
    assert_close(stream.predict(start), saved["first"])
    for _ in range(2):
        assert_close(model.predict(start), saved["first"])
    assert_close(other.predict(start), saved["first"])
    assert_close(stream.predict(rest), saved["second"])
    stream.reset()
    assert_close(stream.predict(start), saved["first"])


def test_streaming_gives_what_the_whole_would(models):
    saved = np.load(FIXTURES / "recurrent.npz")
    stream = weightmap.load(models / "gru.wmap").predictor(streaming=True)
    chunks = [stream.predict(chunk) for chunk in np.split(saved["x"], [1, 4], axis=1)]
    assert_close(np.concatenate(chunks, axis=1), saved["whole"])


def test_streams_take_turns_on_predictors(models):
    folder = FIXTURES.parent / "graphs/streams/wavenet"
    saved = np.load(folder / "runs.npz")
    weightmap.convert(folder / "model.keras", "wavenet.wmap")
    predictors = [weightmap.load("wavenet.wmap").predictor(streaming=True) for _ in range(3)]
    states = [weightmap.PredictorState(), weightmap.PredictorState()]
    for run in range(6):
        for stream, state in enumerate(states):
            predictor = predictors[(run + stream) % 3]
            predictor.put_state(pickle.loads(pickle.dumps(state)) if run % 2 else copy.deepcopy(state))
            found = predictor.predict(saved[f"0.{run}.input.audio"][[stream]])
            assert_close(found, saved[f"0.{run}.output.y"][[stream]])
            states[stream] = predictor.take_state()
    assert states[0].nbytes == 4 * (1 + 3 * (1 + 2 + 4 + 8))

    with pytest.raises(ValueError, match="another model"):
        weightmap.load(models / "gru.wmap").predictor(streaming=True).put_state(states[0])
    with pytest.raises(ValueError, match="with streaming"):
        weightmap.load("wavenet.wmap").predictor().put_state(states[0])
    with pytest.raises(weightmap.DamagedError, match="checksum"):
        weightmap.PredictorState.from_bytes(states[0].to_bytes()[:-1])
    with pytest.raises(TypeError, match="PredictorState"):
        predictors[0].put_state(states[0].to_bytes())


def test_threads_share_a_model(models, digits):
    x, keras = digits
    model = weightmap.load(models / "digits.wmap")
    with ThreadPoolExecutor(8) as pool:
        for i, result in enumerate(pool.map(lambda i: model.predict(x[i % 10 :]), range(400))):
            assert_close(result, keras[i % 10 :])


def test_predict_releases_the_gil(models, digits):
    model = weightmap.load(models / "digits.wmap", threads=1)
    x = np.tile(digits[0], (100, 1, 1, 1))
    model.predict(x)
    go, ran = threading.Event(), []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now only a call that gives the lock up lets the other thread run.
    try:
        threading.Thread(target=lambda: ran.append(go.wait())).start()
        go.set()
        assert any(model.predict(x) is not None and ran for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)


PROLOGUE = """import os, signal, sys, threading, numpy as np, weightmap
model = weightmap.load(sys.argv[1], threads=2)
x = np.ones((2000, 8, 8, 1), "f4")
expected = model.predict(x)
def keep_predicting():
    while True:
        model.predict(x)
"""


def test_a_forked_child_predicts_while_the_parent_does(models):
    code = """threading.Thread(target=keep_predicting, daemon=True).start()
for _ in range(10):
    if os.fork() == 0:
        signal.alarm(60)
        os._exit(0 if np.allclose(model.predict(x), expected) else 1)
    print(os.wait()[1], end="")"""
    assert run_python(PROLOGUE + code, models / "digits.wmap") == "0" * 10


def test_the_interpreter_ends_cleanly_under_daemon_threads(models):
    code = """x = x[:1]
for _ in range(4):
    threading.Thread(target=keep_predicting, daemon=True).start()
print(model.predict(x).shape)"""
    assert run_python(PROLOGUE + code, models / "digits.wmap") == "(1, 10)\n"


def test_ctrl_c_stops_a_batch(models):
    # Called from C, a run that went on to its end would store its result before any handler ran.
    code = """huge = np.zeros((4_000_000, 8, 8, 1), "u1")
def interrupt(*_):
    raise KeyboardInterrupt
signal.signal(signal.SIGALRM, interrupt)
signal.setitimer(signal.ITIMER_REAL, 0.05)
results = []
try:
    results.extend(map(model._native.run, [huge], [1], [True]))
except KeyboardInterrupt:
    print(len(results), np.allclose(model.predict(x), expected))"""
    assert run_python(PROLOGUE + code, models / "digits.wmap") == "0 True\n"


def test_ctrl_c_stops_one_long_sequence_and_leaves_the_state(models):
    code = """import signal, sys, numpy as np, weightmap
stream, other = (weightmap.load(sys.argv[1]).predictor(streaming=True) for _ in range(2))
chunk = np.ones((1, 3, stream.model.inputs[0].shape[2]), "f4")
stream.predict(chunk), other.predict(chunk)
endless = np.zeros((1, 20_000_000, chunk.shape[2]), "f4")
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.05)
results = []
try:
    results.extend(map(stream._runner.run, [endless], [True]))
except KeyboardInterrupt:
    print(len(results), np.array_equal(stream.predict(chunk), other.predict(chunk)))"""
    assert run_python(code, models / "gru.wmap") == "0 True\n"


def test_a_pool_serves_by_name_within_its_budget(ensemble):
    paths, x, keras = ensemble
    pool = weightmap.ModelPool(paths[0].parent, budget_bytes=3 * paths[0].stat().st_size)
    assert list(pool) == [path.stem for path in paths]
    pool.pin("member_00")
    for path, expected in zip(paths, keras, strict=True):
        assert_close(pool[path.stem].predict(x), expected)
    stats = pool.stats()
    assert (stats.hits, stats.misses, stats.evictions) == (1, 20, 17)
    pool["member_00"]
    assert pool.stats().hits == 2
    pool.unpin("member_00")
    with pytest.raises(KeyError, match="missing"):
        pool["missing"]


def test_a_pool_keeps_predictors_and_verifies_on_first_use(ensemble):
    paths, x, keras = ensemble
    shutil.copy(paths[0], "sound.wmap")
    flip_weight(shutil.copy(paths[1], "damaged.wmap"), "head/kernel")
    pool = weightmap.ModelPool(".", verify_first_use=True)
    with pytest.raises(weightmap.DamagedError, match="head/kernel"):
        pool["damaged"]
    assert pool.scratch_bytes == 0
    assert_close(pool["sound"].predict(x), keras[0])
    kept = pool.scratch_bytes
    assert_close(pool["sound"].predict(x), keras[0])
    assert pool.scratch_bytes == kept > 0


def test_a_timeout(ensemble):
    paths, x, keras = ensemble
    model = weightmap.load(paths[0])
    for predictor in (model, model.predictor(), weightmap.ModelPool(paths[0].parent)["member_00"]):
        with pytest.raises(TimeoutError, match="deadline"):
            predictor.predict(x, timeout=0)
        with pytest.raises(ValueError, match="timeout"):
            predictor.predict(x, timeout=-1)
        assert_close(predictor.predict(x, timeout=3600), keras[0])


def test_a_predictor_stays_on_its_model_when_the_file_is_replaced(ensemble):
    paths, x, keras = ensemble
    shutil.copy(paths[0], "live.wmap")
    pool = weightmap.ModelPool(".")
    stream = pool["live"].predictor()
    os.replace(shutil.copy(paths[1], "next"), "live.wmap")
    assert_close(pool["live"].predict(x), keras[1])
    assert_close(stream.predict(x), keras[0])
