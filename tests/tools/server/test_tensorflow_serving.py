"""The requests and replies of TensorFlow Serving's guide to its REST API, and the flags that it is started with."""

import gzip
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import COMMAND, FIXTURES, assert_close, convert, eventually, put

EXPECTED = json.loads((FIXTURES / "serving/expected.json").read_text())
SENSORS = EXPECTED["sensors"]
HALF = EXPECTED["half_plus_three"]["serving_default"]["outputs"]["y"]
INVERSE = EXPECTED["half_plus_three"]["inverse"]["outputs"]["y"]
X = [1.0, 2.0, 5.0]


def available(version):
    return {"version": version, "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}


def rows_of(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def test_the_guides_example(serve):
    base = FIXTURES / "serving/half_plus_three"
    flags = ["--model_name=half_plus_three", f"--model_base_path={base}/", "--port=8500", "--enable_batching=true"]
    server = serve(*flags, "--rest_api_timeout_in_ms=60000", folder=None)
    assert "--port is ignored: there is no gRPC" in server.log()
    model = "/v1/models/half_plus_three"
    assert server.get(model) == {"model_version_status": [available("123")]}
    assert server.predict("half_plus_three", X) == server.predict("half_plus_three/versions/123", X) == HALF
    assert server.post(f"{model}:predict", {"signature_name": "inverse", "inputs": {"x": X}}) == {"outputs": INVERSE}
    assert "inverse" in server.post(f"{model}:predict", {"signature_name": "other", "inputs": X}, 400)["error"]
    assert server.predict("half", X, 404) == "Servable not found for request: Latest(half)"
    assert server.predict("half_plus_three/versions/3", X, 404).endswith("request: Specific(half_plus_three, 3)")
    assert server.get("/v1/models/half", 404) == {"error": "Could not find any versions of model half"}
    assert "tf.Example" in server.post(f"{model}:regress", {"examples": [{"x": 1.0}]}, 501)["error"]

    def info(name):
        shape = {"dim": [{"size": "-1", "name": ""}], "unknown_rank": False}
        return {name: {"dtype": "DT_FLOAT", "tensor_shape": shape, "name": f"{name}:0"}}

    signature = {"inputs": info("x"), "outputs": info("y"), "method_name": "tensorflow/serving/predict"}
    assert server.get(f"{model}/metadata") == {
        "model_spec": {"name": "half_plus_three", "signature_name": "", "version": "123"},
        "metadata": {"signature_def": {"signature_def": {"serving_default": signature}}},
    }


def test_named_tensors_in_rows_and_in_columns(server):
    path = "/v1/models/sensors:predict"
    columns = server.post(path, {"inputs": {**SENSORS["inputs"], "ignored": 1}})["outputs"]
    assert server.post(path, {"instances": rows_of(SENSORS["inputs"])}) == {"predictions": rows_of(columns)}
    expected = dict(SENSORS["outputs"], tag_bytes=[{"b64": "Zm9v"}, {"b64": "YmFy"}])
    assert_close(columns.pop("scaled"), expected.pop("scaled"))
    assert json.dumps(columns, sort_keys=True) == json.dumps(expected, sort_keys=True)  # Tells true from 1.


@pytest.mark.parametrize(
    ("tag", "label"),
    [({"b64": "Zm9vYg"}, "FOOB"), ({"b64": "/wA="}, {"b64": "/wA="}), ('é"\\\n\0😀', 'é"\\\n\0😀'), ("", "")],
)
def test_strings_keep_their_bytes(server, tag, label):
    row = dict(rows_of(SENSORS["inputs"])[0], tag=tag)
    assert server.predict("sensors", [row])[0]["label"] == label


def test_how_floats_are_read_and_written(server):
    body = b'{"instances": [2, NaN, Infinity, -Infinity, 1e-60, 2E30, 0.1], "other": null} and more'
    _, reply = server.raw("POST", "/v1/models/half:predict", body)
    assert reply == b'{"predictions":[4.0,NaN,Infinity,-Infinity,3.0,1e+30,3.05]}'


def test_keras_models(server, digits, two_inputs):
    x, keras = digits
    assert_close(server.predict("digits", x), keras)
    packed = gzip.compress(json.dumps({"inputs": x.tolist()}).encode())
    assert_close(
        server.post("/v1/models/digits:predict", packed, headers={"Content-Encoding": "gzip"})["outputs"], keras
    )
    inputs = {name: two_inputs[name].tolist() for name in ("features", "words")}
    outputs = server.post("/v1/models/two_inputs:predict", {"inputs": inputs})["outputs"]
    for name in ("topic", "score"):
        assert_close(outputs[name], two_inputs[name])


def sensors_with(**changes):
    return {"inputs": SENSORS["inputs"] | changes}


@pytest.mark.parametrize(
    ("model", "body", "phrase"),
    [
        ("half", b"", "JSON Parse error"),
        ("half", b'{"instances": [1, 2', "JSON Parse error"),
        ("half", b"[1]", "expected a JSON object"),
        ("half", b'{"inputs": [1], "inputs": [2]}', "comes twice"),
        ("half", b'{"inputs": [NInf]}', "NInf"),
        ("half", {"instances": X, "inputs": X}, "not both"),
        ("half", {"instances": []}, "No values"),
        ("half", {"instances": [1, "2"]}, "expected a number, found the string '2'"),
        ("half", {"instances": [1, None]}, "found null"),
        ("half", {"instances": [1e39]}, "too large for float32"),
        ("half", {"instances": [1, [2]]}, "ragged"),
        ("half", {"instances": [[1, 2], [3]]}, "ragged"),
        ("half", {"instances": [[1]]}, "model 'half': input 'x': expected shape (?,), found (1, 1)"),
        ("half", {"instances": [{"x": 1}, 2]}, "only objects"),
        ("half", {"instances": [{"x": 1, "z": 2}]}, "no input 'z'; it has 'x'"),
        ("half", {"instances": X, "signature_name": "inverse"}, "not found in signature def"),
        ("half/labels/stable", {"instances": X}, "Unrecognized servable version label"),
        ("sensors", {"inputs": X}, "expected an object with the inputs"),
        ("sensors", {"inputs": {"tag": ["a"]}}, "Missing named input"),
        ("sensors", sensors_with(signal=[[1.0] * 5] * 2), "expected an integer that fits int32, found 1.0"),
        ("sensors", sensors_with(signal=[[2**31] * 5] * 2), "fits int32"),
        ("sensors", sensors_with(tag=[1, 2]), "expected a string"),
        ("sensors", sensors_with(tag=[{"b64": "?"}] * 2), "not Base64"),
        ("two_inputs", {"inputs": {"words": [[0, 1, 2, 99]], "features": np.zeros((1, 2, 3)).tolist()}}, "99"),
    ],
)
def test_a_bad_request_names_its_cause(server, model, body, phrase):
    assert phrase in server.post(f"/v1/models/{model}:predict", body, 400)["error"]


@pytest.mark.parametrize("path", ["/v1/models", "/v1/models/half:predict", "/v1/models/half/other", "/v1/x"])
def test_other_paths_are_malformed(server, path):
    assert server.get(path, 400) == {"error": f"Malformed request: GET {path}"}


def test_a_saved_model_is_served_by_its_signature_and_never_by_its_keras_model(serve, models):
    fixture = FIXTURES / "graphs/keras_signatures/scaling_signature"
    runs = np.load(fixture / "runs.npz")
    ((name, x),) = ((key.split(".")[3], runs[key]) for key in runs if key.startswith("1.0.input"))
    (y,) = (runs[key] for key in runs if key.startswith("1.0.output"))
    put(fixture / "model", models / "scaled/1")
    convert(fixture / "model", models / "keras_alone.wmap")
    server = serve()
    assert_close(server.post("/v1/models/scaled:predict", {"inputs": {name: x.tolist()}})["outputs"], y)
    assert "--signature serving_default" in server.predict("keras_alone", x, 400)


def test_a_config_file_with_policies_and_labels(serve, models):
    for version, name in {1: "half", 2: "inverse", 3: "half"}.items():
        put(models / f"{name}.wmap", models / f"m/{version}/model.wmap")

    def configure(text):
        Path("next").write_text(text)
        put("next", "models.config")

    configure(f"""model_config_list {{  # A comment.
        config {{ name: 'latest' base_path: '{models}/m' model_platform: "tensorflow" }},
        config: {{
          name: "pinned", base_path: "{models}/m"
          model_version_policy {{ specific {{ versions: [1] versions: 2 }} }}
          version_labels {{ key: "stable" value: 1 }}
          logging_config {{ sampling_config {{ sampling_rate: 0.5 }} }}
        }} }}""")
    Path("monitoring").write_text('prometheus_config { enable: true, path: "/mine" }')
    flags = ["--model_config_file=models.config", "--model_config_file_poll_wait_seconds=1"]
    server = serve(*flags, "--monitoring_config_file=monitoring", folder=None)
    assert server.get("/v1/models/latest") == {"model_version_status": [available("3")]}
    assert server.get("/v1/models/pinned") == {"model_version_status": [available("2"), available("1")]}
    assert (server.predict("pinned", X), server.predict("pinned/labels/stable", X)) == (INVERSE, HALF)
    for absent in ("latest/versions/2", "pinned/versions/3", "half"):
        server.predict(absent, X, 404)
    assert b':tensorflow:serving:request_count{model_name="pinned",status="OK"} 2\n' in server.raw("GET", "/mine")[1]

    configure(
        f'model_config_list {{ config {{ name: "all" base_path: "{models}/m" model_version_policy {{ all {{}} }} }} }}'
    )
    eventually(lambda: server.raw("GET", "/v1/models/all")[0].status == 200)
    assert server.predict("all/versions/2", X) == INVERSE
    server.predict("pinned", X, 404)


def test_the_variables_of_tensorflow_servings_image(serve, models):
    server = serve(folder=None, env=os.environ | {"MODEL_BASE_PATH": str(models), "MODEL_NAME": "half"})
    assert server.predict("half", X) == HALF
    server.predict("inverse", X, 404)


@pytest.mark.parametrize(
    ("words", "status", "phrase"),
    [
        ([], 2, "expected a FOLDER"),
        (["absent"], 1, "absent"),
        (["models", "--model_base_path=models"], 2, "either FOLDER"),
        (["models", "--budget", "much"], 2, "--budget"),
        (["models", "--timeout", "0"], 2, "above 0"),
        (["models", "--http-port", "65536"], 2, "65535"),
        (["--model_config_file=misspelt"], 1, "line 2: expected another field than 'model_version_polcy'"),
    ],
)
def test_wrong_flags(models, words, status, phrase):
    Path("misspelt").write_text("model_config_list {\nconfig { model_version_polcy {} } }")
    done = subprocess.run([COMMAND, "serve", *words], capture_output=True, text=True, timeout=60)
    assert (done.returncode, phrase in done.stderr) == (status, True), done.stderr
