"""The Open Inference Protocol by hand. `clients` has its real clients."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import FIXTURES, array_of, assert_close, eventually, put, tensor

X = tensor("x", [1.0, 2.0, 5.0])


def test_flat_and_nested_data_and_chosen_outputs(server, two_inputs):
    features = dict(tensor("features", two_inputs["features"]), data=two_inputs["features"].tolist())
    inputs = [features, tensor("words", two_inputs["words"], "INT64")]
    reply = server.post("/v2/models/two_inputs/infer", {"id": 'a"\n', "inputs": inputs, "outputs": [{"name": "score"}]})
    (score,) = reply.pop("outputs")
    assert reply == {"model_name": "two_inputs", "model_version": "1", "id": 'a"\n'}
    assert (score["name"], score["datatype"]) == ("score", "FP32")
    assert_close(array_of(score), two_inputs["score"])


def test_an_empty_batch(server):
    (y,) = server.post("/v2/models/half/infer", {"inputs": [tensor("x", [])]})["outputs"]
    assert (y["shape"], y["data"]) == ([0], [])


def binary(size, **changes):
    return {"name": "x", "datatype": "FP32", "shape": [1], "parameters": {"binary_data_size": size}} | changes


@pytest.mark.parametrize(
    ("body", "tail", "phrase"),
    [
        ({}, b"", "'inputs' is a list"),
        ({"inputs": []}, b"", "'x' is missing"),
        ({"inputs": [X, X]}, b"", "given twice"),
        ({"inputs": [X | {"name": "z"}]}, b"", "no input 'z'"),
        ({"inputs": [X | {"datatype": "FP33"}]}, b"", "no datatype 'FP33'"),
        ({"inputs": [X | {"datatype": "BYTES", "data": ["a"] * 3}]}, b"", "found string"),
        ({"inputs": [X | {"datatype": "UINT8", "data": [1, 2, 256]}]}, b"", "fits uint8"),
        ({"inputs": [X | {"shape": [2**40, 2**40]}]}, b"", "does not fit its data, which has 3 values"),
        ({"inputs": [X | {"shape": [0, 2**40], "data": []}]}, b"", "too large"),
        ({"inputs": [X | {"shape": [-1]}]}, b"", "whole number"),
        ({"inputs": [X | {"shape": [1] * 9}]}, b"", "8 axes"),
        ({"inputs": [X | {"shape": [3, 1], "data": [[1, 2, 5]]}]}, b"", "nested as (1, 3)"),
        ({"inputs": [X], "outputs": [{"name": "z"}]}, b"", "no output 'z'"),
        ({"inputs": [X], "outputs": [{"name": "y", "parameters": {"classification": 1}}]}, b"", "not supported"),
        ({"inputs": [X], "parameters": {"sequence_start": True}}, b"", "need a sequence_id"),
        ({"inputs": [X], "parameters": {"sequence_id": 1, "sequence_start": True}}, b"", "cannot stream"),
        ({"inputs": [binary(2**40)]}, b"1234", "4 bytes are left"),
        ({"inputs": [binary(3)]}, b"123", "has 3 bytes"),
        ({"inputs": [binary(4)]}, b"12345", "belong to no input"),
        ({"inputs": [binary(5, datatype="BYTES")]}, b"\xff\xff\xff\xffa", "ends within a string"),
    ],
)
def test_a_bad_request_names_its_cause(server, body, tail, phrase):
    text = json.dumps(body).encode()
    headers = {"Inference-Header-Content-Length": str(len(text))}
    assert phrase in server.post("/v2/models/half/infer", text + tail, 400, headers)["error"]


def test_wrong_lengths_methods_and_paths(server):
    for length in ("3", "-1", "x"):
        reply = server.post("/v2/models/half/infer", b"{}", 400, {"Inference-Header-Content-Length": length})
        assert "from 1 to 2" in reply["error"]
    response, _ = server.raw("GET", "/v2/models/half/infer")
    assert (response.status, response.headers["Allow"]) == (405, "POST")
    assert "nothing is served" in server.get("/v2/other", 404)["error"]


def chunk(server, x, sequence, *flags, model="gru", status=200):
    name = "input_layer" if model == "stateful" else "input_layer_1"
    parameters = {"sequence_id": sequence} | {f"sequence_{flag}": True for flag in flags}
    reply = server.post(f"/v2/models/{model}/infer", {"inputs": [tensor(name, x)], "parameters": parameters}, status)
    return array_of(reply["outputs"][0]) if status == 200 else reply["error"]


def test_concurrent_streams_give_what_the_whole_gives(server, recurrent):
    x, whole = recurrent["x"], recurrent["whole"]

    def stream(number):
        sequence = [number // 2 + 1, str(number // 2 + 1)][number % 2]  # 1 and "1" are two streams.
        own = x[number % 2, None]
        parts = [chunk(server, own[:, :1], sequence, "start"), chunk(server, own[:, 1:4], sequence)]
        return np.concatenate([*parts, chunk(server, own[:, 4:], sequence, "end")], axis=1)[0]

    with ThreadPoolExecutor(8) as pool:
        for number, found in enumerate(pool.map(stream, range(24))):
            assert_close(found, whole[number % 2])
    assert server.metric("weightmap_streams") == server.metric("weightmap_stream_bytes") == 0
    assert "is not open" in chunk(server, x, 1, status=400)


def test_a_failed_chunk_leaves_the_state_and_a_second_start_resets_it(server, recurrent):
    x, whole = recurrent["x"], recurrent["whole"]
    chunk(server, x[:, 3:], "s", "start")
    assert_close(chunk(server, x[:, :3], "s", "start"), whole[:, :3])
    assert "expected shape" in chunk(server, x[:, :, :2], "s", status=400)
    assert_close(chunk(server, x[:, 3:], "s", "end"), whole[:, 3:])


def test_a_stateful_model_has_state_only_within_a_sequence(server, recurrent):
    x = recurrent["x"]
    assert_close(chunk(server, x[:, :3], 7, "start", model="stateful"), recurrent["first"])
    for _ in range(2):
        assert_close(server.predict("stateful", x[:, :3]), recurrent["first"])
    assert_close(chunk(server, x[:, 3:], 7, "end", model="stateful"), recurrent["second"])


@pytest.mark.parametrize("paging", ["background", "read"])
def test_a_stream_stays_on_its_version(serve, models, recurrent, paging):
    x, whole = recurrent["x"], recurrent["whole"]
    put(models / "gru.wmap", models / "m/1.wmap")
    server = serve("--budget", "1", "--paging", paging)
    assert_close(chunk(server, x[:, :1], 1, "start", model="m"), whole[:, :1])
    eventually(lambda: server.metric("weightmap_model_bytes") == 0)  # An idle stream stops no eviction.
    put(models / "half.wmap", models / "m/2.wmap")
    assert_close(chunk(server, x[:, 1:2], 1, model="m"), whole[:, 1:2])
    assert "runs on version 1, not 2" in chunk(server, x, 1, model="m/versions/2", status=400)
    put(models / "half.wmap", models / "m/1.wmap")
    assert_close(chunk(server, x[:, 2:4], 1, model="m"), whole[:, 2:4])
    (models / "m/1.wmap").unlink()
    assert_close(chunk(server, x[:, 4:], 1, "end", model="m"), whole[:, 4:])


def test_a_stream_whose_file_is_written_to_ends(serve, models, recurrent):
    server = serve()
    chunk(server, recurrent["x"], 1, "start")
    (models / "gru.wmap").write_bytes((models / "half.wmap").read_bytes())
    assert "must start again" in chunk(server, recurrent["x"], 1, status=409)
    assert server.metric("weightmap_streams") == 0


def test_a_stream_of_a_source_outlasts_its_next_conversion(serve, models, recurrent):
    x, whole = recurrent["x"], recurrent["whole"]
    put(FIXTURES / "tools/gru.h5", models / "m.h5")
    server = serve()
    assert_close(chunk(server, x[:, :3], 1, "start", model="m"), whole[:, :3])
    put(FIXTURES / "tools/two_inputs.h5", models / "m.h5")
    eventually(lambda: len(server.get("/v2/models/m")["inputs"]) == 2)
    assert_close(chunk(server, x[:, 3:], 1, "end", model="m"), whole[:, 3:])


def test_the_limits_on_streams(serve, recurrent):
    x = recurrent["x"]
    server = serve("--max-streams", 2, "--max-stream-memory", 1000)
    assert "--max-stream-memory" in chunk(server, np.tile(x, (50, 1, 1)), 1, "start", status=503)
    for sequence in (1, 2):
        chunk(server, x, sequence, "start")
    assert "--max-streams" in chunk(server, x, 3, "start", status=503)
    chunk(server, x, 1, "end")
    chunk(server, x, 3, "start")

    server = serve("--stream-timeout", 0.05)
    chunk(server, x, 1, "start")
    eventually(lambda: server.metric("weightmap_streams") == 0)
    assert "--stream-timeout" in chunk(server, x, 1, status=400)
