"""What is served from a folder, and how changes to it are followed."""

import contextlib
import json
import os
import shutil
import threading
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from harness import DEMO, FIXTURES, assert_close, eventually, put, put_damaged

EXPECTED = json.loads((FIXTURES / "serving/expected.json").read_text())["half_plus_three"]
HALF, INVERSE = (EXPECTED[name]["outputs"]["y"] for name in ("serving_default", "inverse"))
X = [1.0, 2.0, 5.0]
SAVED_MODEL = FIXTURES / "serving/half_plus_three/00000123"


@contextlib.contextmanager
def meanwhile(request, threads=2):
    """Repeats `request` during the block, and fails if that does."""
    done = threading.Event()

    def repeat():
        request()
        while not done.is_set():
            request()

    with ThreadPoolExecutor(threads) as pool:
        futures = [pool.submit(repeat) for _ in range(threads)]
        try:
            yield
        finally:
            done.set()
        for future in futures:
            future.result()


def states(server, model):
    return [(row["version"], row["state"]) for row in server.get(f"/v1/models/{model}")["model_version_status"]]


def test_every_layout_is_listed_without_being_opened_and_served(serve, models):
    folder = Path("layouts")
    for target in ("flat.wmap", "files/3.wmap", "folders/007/any.wmap", "lone/model.wmap", "folders/old/any.wmap"):
        put(models / "half.wmap", folder / target)
    put(SAVED_MODEL, folder / "saved")
    put(models / "half.wmap", folder / ".hidden.wmap")
    (folder / "empty").mkdir()
    (folder / "notes.txt").touch()
    server = serve(folder=folder)
    listed = [(row["name"], row["version"]) for row in server.post("/v2/repository/index", b"")]
    assert listed == [("files", "3"), ("flat", "1"), ("folders", "7"), ("lone", "1"), ("saved", "1")]
    assert server.metric("weightmap_open_models") == 0
    for name, _ in listed:
        assert server.predict(name, X) == HALF


@pytest.mark.parametrize("poll", [0, 0.05])
def test_versions_come_and_go_without_a_failed_request(serve, models, poll):
    put(models / "half.wmap", models / "m/1/model.wmap")
    server = serve("--poll", poll)

    def request():
        assert server.predict("m", X) in (HALF, INVERSE)

    with meanwhile(request):
        put(models / "inverse.wmap", models / "m/2/model.wmap")
        eventually(lambda: server.predict("m", X) == INVERSE)
        assert server.predict("m/versions/1", X) == HALF
        # A SavedModel that arrives a file at a time.
        put(SAVED_MODEL / "saved_model.pb", models / "m/3/saved_model.pb")
        eventually(lambda: states(server, "m") == [("3", "END"), ("2", "AVAILABLE"), ("1", "AVAILABLE")])
        shutil.copytree(SAVED_MODEL / "variables", models / "m/3/variables")
        eventually(lambda: server.predict("m", X) == HALF)
        shutil.rmtree(models / "m/3")
        eventually(lambda: server.predict("m", X) == INVERSE)
        shutil.rmtree(models / "m/2")
        assert server.predict("m", X) == HALF
    shutil.rmtree(models / "m")
    server.predict("m", X, 404)
    eventually(lambda: server.metric("weightmap_open_models") == 0 and not list(Path("cache").glob("*/*")))


def test_a_damaged_file_is_never_served_even_after_a_restart(serve, models, digits):
    x, keras = digits
    server = serve()
    assert_close(server.predict("digits", x), keras)
    put_damaged(models / "digits.wmap", models / "digits.wmap")
    assert_close(server.predict("digits", x), keras)
    server.stop()
    assert len(server.events("rejected")) == 1

    server = serve()
    for _ in range(2):
        assert "do not match their checksum" in server.predict("digits", x, 503)
    assert states(server, "digits") == [("1", "END")]
    assert server.get("/v2/health/ready") == {"ready": True}
    server.stop()
    assert len(server.events("rejected")) == 1


def test_a_source_is_converted_once_and_again_when_it_changes(serve, models, digits, recurrent):
    x, keras = digits
    put(DEMO / "digits.h5", "sources/m.h5")
    os.chmod("sources", 0o555)
    server = serve(folder="sources")
    with meanwhile(lambda: assert_close(server.predict("m", x), keras), threads=4):
        pass
    server.stop()
    assert len(server.events("converted")) == 1
    assert os.listdir("sources") == ["m.h5"]

    os.chmod("sources", 0o755)
    server = serve(folder="sources")
    assert_close(server.predict("m", x), keras)
    put(FIXTURES / "tools/lambda.h5", "sources/m.h5")
    eventually(lambda: server.predict("m", x) and server.events("rejected"))
    assert_close(server.predict("m", x), keras)
    assert not server.events("converted")
    put(FIXTURES / "tools/gru.h5", "sources/m.h5")
    eventually(lambda: len(server.get("/v2/models/m")["inputs"][0]["shape"]) == 3)
    assert_close(server.predict("m", recurrent["x"]), recurrent["whole"])
    eventually(lambda: len(list(Path("cache").glob("*/*.wmap"))) == 1)


def test_a_lost_or_damaged_conversion_is_made_again(serve, models, digits):
    x, keras = digits
    put(DEMO / "digits.h5", models / "m.h5")
    server = serve()
    server.predict("m", x)
    shutil.rmtree("cache")
    assert_close(server.predict("m", x), keras)
    (cached,) = Path("cache").glob("*/*.wmap")
    put_damaged(cached, cached)
    assert_close(serve().predict("m", x), keras)


def test_a_source_that_cannot_be_served_says_why(serve, models):
    put(FIXTURES / "tools/lambda.h5", models / "custom.h5")
    (models / "noise.keras").write_bytes(b"noise")
    put(DEMO / "digits.h5", models / "sound.h5")
    server = serve()
    assert "Lambda" in server.predict("custom", X, 503)
    assert "noise.keras" in server.predict("noise", X, 503)
    assert "--cache-dir" in serve("--cache-dir", models / "half.wmap/cache").predict("sound", X, 503)


def test_the_budget_evicts_and_unload_frees(serve, models, digits):
    x, keras = digits
    budget = 3 * (models / "digits.wmap").stat().st_size + 100_000
    for number in range(20):
        put(models / "digits.wmap", models / f"{number}.wmap")
    server = serve("--budget", budget)
    for number in [*range(20), 0]:
        assert_close(server.predict(number, x[:1]), keras[:1])
    eventually(lambda: server.metric("weightmap_running_requests") == 0)
    charged = server.metric("weightmap_model_bytes")
    assert charged < charged + server.metric("weightmap_scratch_bytes") <= budget
    server.post("/v2/repository/models/0/unload", b"")
    assert server.metric("weightmap_model_bytes") < charged
    evictions = server.metric("weightmap_evictions_total")
    server.stop()
    assert (len(server.events("loaded")), len(server.events("evicted"))) == (21, evictions)


def test_a_file_that_is_written_over_under_load_gives_errors_but_no_wrong_answer(serve, models, digits):
    x, keras = digits
    path = models / "digits.wmap"
    sound = path.read_bytes()
    server = serve()
    statuses = []

    def request():
        count = 1 + len(statuses) % 10  # More shapes than a predictor keeps plans for.
        body = {"instances": np.tile(x[:count], (8, 1, 1, 1)).tolist()}
        response, data = server.raw("POST", "/v1/models/digits:predict", body)
        assert response.status in (200, 503), data
        if response.status == 200:
            assert_close(json.loads(data)["predictions"], np.tile(keras[:count], (8, 1)))
        statuses.append(response.status)

    with meanwhile(request):
        while statuses.count(503) < 50:
            path.write_bytes(sound)
            threading.Event().wait(len(statuses) % 7 / 1000)
            path.write_bytes(sound[: len(sound) // 2].ljust(len(sound), b"\x3f") if len(statuses) % 2 else b"")
            threading.Event().wait(0.001)
    path.write_bytes(sound)
    assert_close(server.predict("digits", x), keras)


@pytest.mark.parametrize("name", ["..", "%2e%2e", "..%2Foutside", "%2Fm", "a%00", ".hidden", "x" * 241, "%", "%zz"])
def test_no_name_leads_outside_the_folder(server, name):
    assert "error" in server.get(f"/v1/models/{name}", 400)
    assert "error" in server.get(f"/v2/models/{name}", 400)


def test_names_stay_text_and_metrics_stay_small(serve, models):
    name = 'a"b\\c\n\x1b[0m é:%'
    put(models / "half.wmap", models / f"{name}.wmap")
    server = serve()
    quoted = urllib.parse.quote(name, safe="")
    assert server.predict(quoted, X) == HALF
    assert server.get(f"/v2/models/{quoted}")["name"] == name
    for number in range(150):
        os.link(models / "half.wmap", models / f"{number}.wmap")
        server.predict(number, X)
        server.predict(f"absent{number}", X, 404)
    lines = [line for line in server.raw("GET", "/metrics")[1].decode().splitlines() if "model_name" in line]
    assert len(lines) == 101
    assert r':tensorflow:serving:request_count{model_name="a\"b\\c\\x0a\\x1b[0m é:%",status="OK"} 1' in lines
    assert server.metric(':tensorflow:serving:request_count{model_name="/other",status="OK"}') == 51
    assert server.metric('weightmap_responses_total{code="404"}') == 150
    server.stop()
    assert r'/a\"b\\c\\x0a\\x1b[0m é:%.wmap" bytes=' in server.events("loaded")[0]
