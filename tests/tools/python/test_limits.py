"""Past a limit, the command refuses quickly and in little memory. It follows nothing out of a file."""

import io
import json
import os
import resource
import shutil
import struct
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import COMMAND, DEMO, FIXTURES, ROOT, cli, keras_model, run

import weightmap

GIB = 1 << 30
TERABYTE_SHAPE = (1 << 19, 1 << 19)


def confined(*words, status=1, memory=GIB // 4):
    """As under `ulimit -v` and `ulimit -t`."""

    def confine():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    return cli(*words, status=status, preexec_fn=confine)


def safetensors(header):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    Path("source").write_bytes(struct.pack("<Q", len(text)) + text + b"x")


def one_byte(name="t", shape=(1,)):
    safetensors({name: {"dtype": "U8", "shape": shape, "data_offsets": [0, 1]}})


def hdf5(fill):
    with h5py.File("source", "w") as file:
        fill(file)


def claiming(name, size, start=b"", beside=()):
    """A zip whose last member is said to inflate to `size`, and is just long enough that it could."""
    with zipfile.ZipFile("source", "w", zipfile.ZIP_DEFLATED) as archive:
        for other in beside:
            archive.writestr(other, "{}")
        archive.writestr(name, start + np.random.default_rng(0).bytes(size // 1000))
        archive.getinfo(name).file_size = size


def npz_bomb():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "|u1", "fortran_order": True, "shape": (2, GIB)})
    claiming("x.npy", 2 * GIB + header.tell(), header.getvalue())


def field(number, value):
    def varint(rest):
        return bytes([rest]) if rest < 128 else bytes([rest & 127 | 128]) + varint(rest >> 7)

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def filled_constant():
    tensor = field(1, 1) + field(2, b"".join(field(2, field(1, length)) for length in TERABYTE_SHAPE))
    node = field(1, b"c") + field(2, b"Const") + field(5, field(1, b"value") + field(2, field(8, tensor)))
    Path("source").write_bytes(field(1, node))


def endless_objects():
    Path("source").write_bytes(field(1, 1) + field(2, field(7, field(1, b"") * 4_000_001)))


def huge_chunk(file):
    file.create_dataset("w", (1,), "f4", chunks=(GIB // 2,), maxshape=(None,))


REFUSED = {
    "rank": (lambda: one_byte(shape=[1] * 33), "has 33 axes"),
    "name": (lambda: one_byte(name="n" * 16_385), "has 16385 bytes"),
    "header": (lambda: Path("source").write_bytes(struct.pack("<Q", 4 * GIB - 1) + b'{"a"'), "header claims"),
    "JSON nesting": (lambda: safetensors(b'{"a":' + b"[" * 1_000_000), "nested more than 256"),
    "config": (lambda: claiming("config.json", 200_000_000, beside=["model.weights.h5"]), "the limit is 100000000"),
    "deflated weights": (lambda: claiming("model.weights.h5", 2 * GIB, beside=["config.json"]), "would expand"),
    "deflated array": (npz_bomb, "would expand"),
    "filled dataset": (lambda: hdf5(lambda file: file.create_dataset("w", TERABYTE_SHAPE, "f4")), "would expand"),
    "chunk": (lambda: hdf5(huge_chunk), "has chunks of"),
    "group nesting": (lambda: hdf5(lambda file: file.create_group("g/" * 300)), "nest deeper"),
    "path": (lambda: hdf5(lambda file: file.create_group("g" * 20_000)), "longer than the limit"),
    "filled constant": (filled_constant, "more than 1073741824 bytes"),
    "objects": (endless_objects, "more than 4000000 objects"),
    "text nesting": (lambda: Path("source").write_text('node { op: "x" ' + "a { " * 1_000_000), "nested"),
}


@pytest.mark.parametrize("limit", REFUSED)
def test_a_source_past_a_limit(limit):
    write, words = REFUSED[limit]
    write()
    (result,) = json.loads(confined("convert", "source", "--json").stdout)["results"]
    assert result["error"]["code"] == "limit_exceeded"
    assert result["error"]["message"].startswith("source: ") and words in result["error"]["message"]
    assert os.listdir() == ["source"]


def test_json_that_is_small_but_has_many_values():
    safetensors(b'{"a":[' + b"0," * 16_000_000 + b"0]}")
    assert "source: out of memory" in confined("convert", "source").stderr
    assert "more than 16000000 values" in confined("convert", "source", memory=2 * GIB).stderr


def test_an_input_that_expands(models):
    npz_bomb()
    assert "would expand" in confined("predict", models / "digits.wmap", "-i", "source").stderr


def test_models_nested_too_deep_keep_only_their_weights():
    layer = {"class_name": "Activation", "config": {"name": "a", "activation": "relu"}}
    for depth in range(70):
        layer = {"class_name": "Sequential", "config": {"name": f"m{depth}", "layers": [layer]}}
    keras_model(layer)
    assert "64" in confined("convert", "source", "--require-graph").stderr
    assert "no graph" in confined("convert", "source", status=0).stdout


def test_calls_that_double_at_each_level_of_nesting():
    layer = {"class_name": "Activation", "config": {"name": "inner", "activation": "relu"}}
    for _ in range(40):
        source = {
            "class_name": "InputLayer",
            "name": "x",
            "config": {"name": "x", "batch_input_shape": [None, 8, 8, 1]},
        }
        twice = {
            **layer,
            "name": "inner",
            "inbound_nodes": [[["x", 0, 0, {}]], [["inner", int("layers" in layer["config"]), 0, {}]]],
        }
        last = 1 + int("layers" in layer["config"])
        graph = {
            "layers": [{**source, "inbound_nodes": []}, twice],
            "input_layers": [["x", 0, 0]],
            "output_layers": [["inner", last, 0]],
        }
        layer = {"class_name": "Functional", "config": {"name": "inner", **graph}}
    keras_model(layer)
    assert "more than 4000000 calls" in confined("convert", "source", "--require-graph", memory=GIB).stderr


@pytest.mark.parametrize(("factor", "words"), [(10_000, "the limit is 8589934592"), (2000, "not enough memory")])
def test_scratch_memory(factor, words):
    keras_model(
        {"class_name": "UpSampling2D", "config": {"name": "up", "size": [factor, factor]}},
        {"class_name": "GlobalMaxPooling2D", "config": {"name": "pool"}},
    )
    weightmap.convert("source", "m.wmap", require_graph=True)
    assert words in confined("predict", "m.wmap", "-i", DEMO / "examples.npy").stderr


def growing_virtual_dataset(file):
    """libhdf5 opens the sources of this kind as soon as it is asked for the shape."""
    space, creation = h5py.h5s.create_simple((1,), (h5py.h5s.UNLIMITED,)), h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    space.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (1,), (1,))
    creation.set_virtual(space, b"secret", b"w", space)
    h5py.h5d.create(file.id, b"w", h5py.h5t.NATIVE_FLOAT, space, creation)


def soft_link_through_an_external_one(file):
    file["a"] = h5py.SoftLink("/z/w")
    file["z"] = h5py.ExternalLink("secret", "/")


@pytest.mark.parametrize(
    "fill",
    [
        soft_link_through_an_external_one,
        growing_virtual_dataset,
        lambda file: file.create_dataset("w", (1,), "f4", external=[("secret", 0, 4)]),
        lambda file: file.create_dataset("w", data=np.zeros(99), compression="lzf"),
    ],
)
def test_hdf5_opens_no_other_file(strace, fill, monkeypatch):
    hdf5(fill)
    shutil.copy(FIXTURES / "member.h5", "secret")
    monkeypatch.setenv("HDF5_PLUGIN_PATH", "secret_plugins")
    done, trace = strace([COMMAND, "convert", "source"], "-e", "trace=%file")
    assert done.returncode == 1 and "never" in done.stderr, done.stderr
    assert any('"source"' in line for line in trace) and not any("secret" in line for line in trace)


def test_a_damaged_size_in_hdf5_takes_little_memory():
    data = bytearray((ROOT / "tests/fixtures/sources/hdf5/virtual.h5").read_bytes())
    data[data.index(b"GCOL") + 35] = 0xFF  # A count in the global heap, which libhdf5 allocates gigabytes for.
    Path("source").write_bytes(data)
    # From a small process, since a child's peak starts at that of its parent.
    measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); "
    measure += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    done = run(sys.executable, "-c", measure, COMMAND, "convert", "source")
    assert "the HDF5 file is damaged" in done.stderr
    assert int(done.stdout) * 1024 < GIB // 4


def test_the_cap_on_memory_leaves_room_for_a_large_chunk():
    with h5py.File("source.h5", "w") as file:
        file.create_dataset("w", data=np.zeros(160 << 20, "u1"), chunks=(160 << 20,), compression=1, shuffle=True)
    cli("convert", "source.h5")
    assert weightmap.load("source.wmap")["w"].size == 160 << 20
