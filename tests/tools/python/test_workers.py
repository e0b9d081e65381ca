import multiprocessing
import os
import pickle
import shutil

import numpy as np
import pytest
from support import assert_close

import weightmap


def test_a_model_pickles_as_its_path_and_hash(models, digits, monkeypatch):
    shutil.copy(models / "digits.wmap", "relative.wmap")
    model = weightmap.load("relative.wmap")
    monkeypatch.chdir("/")
    pickled = pickle.dumps(model)
    assert len(pickled) < 200 + len(model.path)
    assert pickle.loads(pickled) == model
    assert_close(pickle.loads(pickled).predict(digits[0]), digits[1])

    os.replace(shutil.copy(models / "gru.wmap", model.path + ".new"), model.path)
    with pytest.raises(weightmap.DamagedError, match=f"differs.*{model.content_hash}"):
        pickle.loads(pickled)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(models, digits, method):
    x, keras = digits
    model = weightmap.load(shutil.copy(models / "digits.wmap", "model.wmap"))
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert_close(np.concatenate(pool.map_async(model.predict, np.split(x, 5)).get(60)), keras)
        os.replace(shutil.copy(models / "gru.wmap", "next"), "model.wmap")
        with pytest.raises(weightmap.DamagedError, match="differs"):
            pool.map_async(model.predict, [x]).get(60)
