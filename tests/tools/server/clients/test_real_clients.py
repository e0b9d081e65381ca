"""Triton's and KServe's own clients, and the manifests. `.ci/check-clients` installs what they need."""

import asyncio
import json
import subprocess
import sys

import numpy as np
import pytest
from harness import FIXTURES, ROOT, assert_close, put

triton = pytest.importorskip("tritonclient.http")
kserve = pytest.importorskip("kserve")
yaml = pytest.importorskip("yaml")
prometheus = pytest.importorskip("prometheus_client.parser")

SENSORS = json.loads((FIXTURES / "serving/expected.json").read_text())["sensors"]
SENSOR_TYPES = {"tag": ("BYTES", object), "signal": ("INT32", "i4"), "sensor": ("FP32", "f4")}


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as opened:
        yield opened


def triton_input(name, array, binary=True):
    datatype = triton.np_to_triton_dtype(array.dtype)
    return triton.InferInput(name, list(array.shape), datatype).set_data_from_numpy(array, binary)


def test_triton_probes_metadata_and_repository(client):
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("half") and client.is_model_ready("half", "1")
    assert not client.is_model_ready("absent") and not client.is_model_ready("half", "2")
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert client.get_model_metadata("two_inputs")["inputs"] == [
        {"name": "words", "datatype": "INT32", "shape": [-1, 4]},
        {"name": "features", "datatype": "FP32", "shape": [-1, 2, 3]},
    ]
    assert {"name": "half", "version": "1", "state": "READY"} in client.get_model_repository_index()
    client.load_model("half")
    client.unload_model("half")
    with pytest.raises(triton.InferenceServerException, match=r"404.*Latest\(absent\)"):
        client.load_model("absent")


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
def test_triton_numbers_and_strings(client, binary, compression):
    arrays = {name: np.array(values, SENSOR_TYPES[name][1]) for name, values in SENSORS["inputs"].items()}
    inputs = [triton_input(name, array, binary) for name, array in arrays.items()]  # The strings misalign the rest.
    outputs = None if binary else [triton.InferRequestedOutput(name, name == "total") for name in SENSORS["outputs"]]
    result = client.infer("sensors", inputs, outputs=outputs, request_id="7", request_compression_algorithm=compression)
    assert result.get_response()["id"] == "7"
    assert result.as_numpy("label").astype(str).tolist() == SENSORS["outputs"]["label"]
    assert result.as_numpy("is_foo").dtype == bool
    for name in ("total", "scaled", "is_foo"):
        assert_close(result.as_numpy(name), SENSORS["outputs"][name])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "u1", "i8"])
def test_triton_inputs_of_other_dtypes(client, dtype):
    assert client.infer("half", [triton_input("x", np.array([1, 2, 5], dtype))]).as_numpy("y").tolist() == [3.5, 4, 5.5]


@pytest.mark.parametrize("sequence", [2**64 - 1, "caller"])
def test_triton_sequences(client, recurrent, sequence):
    metadata = client.get_model_metadata("gru")

    def feed(step):
        inputs = [triton_input(metadata["inputs"][0]["name"], recurrent["x"][:, step : step + 2])]
        result = client.infer("gru", inputs, sequence_id=sequence, sequence_start=step == 0, sequence_end=step == 4)
        return result.as_numpy(metadata["outputs"][0]["name"])

    assert_close(np.concatenate([feed(step) for step in (0, 2, 4)], axis=1), recurrent["whole"])
    with pytest.raises(triton.InferenceServerException, match="400.*not open"):
        feed(2)


@pytest.mark.parametrize("binary", [True, False])
def test_kserve_v2(server, binary):
    inputs = []
    for name, values in SENSORS["inputs"].items():
        datatype, dtype = SENSOR_TYPES[name]
        inputs.append(kserve.InferInput(name, list(np.shape(values)), datatype))
        inputs[-1].set_data_from_numpy(np.array(values, dtype), binary_data=binary)
    request = kserve.InferRequest("sensors", inputs, "7", parameters={"binary_data_output": binary})

    async def talk(url):
        async with kserve.InferenceRESTClient(kserve.RESTConfig(protocol="v2")) as client:
            assert await client.is_server_live(url) and await client.is_server_ready(url)
            assert await client.is_model_ready(url, "sensors") and not await client.is_model_ready(url, "absent")
            return await client.infer(url, request, "sensors")

    response = asyncio.run(talk(server.address["url"]))
    outputs = {output.name: output.as_numpy() for output in response.outputs}
    assert (response.id, outputs["label"].astype(str).tolist()) == ("7", SENSORS["outputs"]["label"])
    assert_close(outputs["scaled"], SENSORS["outputs"]["scaled"])


def test_kserve_v1(server, digits):
    x, keras = digits

    async def talk(url):
        async with kserve.InferenceRESTClient(kserve.RESTConfig(protocol="v1")) as client:
            assert await client.is_server_live(url)
            return await client.infer(url, {"instances": x.tolist()}, "digits")

    assert_close(asyncio.run(talk(server.address["url"]))["predictions"], keras)


def test_prometheus_reads_the_metrics(serve, models):
    put(models / "half.wmap", models / 'a"b\\.wmap')
    server = serve()
    server.predict("a%22b%5C", [1.0])
    families = prometheus.text_string_to_metric_families(server.raw("GET", "/metrics")[1].decode())
    samples = {sample.name: sample for family in families for sample in family.samples}
    assert samples["weightmap_response_seconds_bucket"][1:3] == ({"le": "+Inf"}, 1)
    assert [sample.labels for name, sample in samples.items() if name.startswith(":tensorflow")] == [
        {"model_name": 'a"b\\', "status": "OK"}
    ]


def test_the_deployment_is_valid():
    words = [sys.executable, "-m", "kubernetes_validate", "--strict", ROOT / "tools/deploy/deployment.yaml"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("passed for")) == (0, 2), done.stdout + done.stderr


@pytest.mark.parametrize("manifest", ["deployment.yaml", "serving-runtime.yaml"])
def test_a_manifests_arguments_and_probes_work(serve, models, manifest):
    """On loopback, and with this test's folders."""
    spec = next(yaml.safe_load_all((ROOT / "tools/deploy" / manifest).read_text()))["spec"]
    (container,) = spec.get("template", {"spec": spec})["spec"]["containers"]
    put(FIXTURES / "serving/half_plus_three", models / "m")
    changes = {"/mnt/models": str(models / "m"), "{{.Name}}": "m", "--drain-delay=5": "--drain-delay=0"}
    words = []
    for word in container["args"]:
        for old, new in changes.items():
            word = word.replace(old, new)
        if not word.startswith(("--host", "--http-port", "--cache-dir")):
            words.append(models if word == "/models" else word)
    server = serve(*words, folder=None)
    assert server.predict("m", [1.0]) == [3.5]
    for probe in ("livenessProbe", "readinessProbe"):
        assert list(server.get(container[probe]["httpGet"]["path"]).values()) == [True]
