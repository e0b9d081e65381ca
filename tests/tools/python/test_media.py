"""Images and WAV files through `weightmap predict`, against load_img and DecodeWav."""

import json
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import DEMO, ROOT, assert_close, cli, keras_model

import weightmap

FILES = ROOT / "tests/fixtures/files"
IMAGES, SOUNDS = FILES / "images", FILES / "sounds"
LOADED = np.load(FILES / "images.npz")
DECODED = np.load(FILES / "sounds.npz")


def seen_by(shape, *words, status=0):
    """What a model with an input of that shape gets, or the messages."""
    keras_model({"class_name": "Activation", "config": {"name": "same", "activation": "linear"}}, shape=shape)
    weightmap.convert("source", "same.wmap")
    done = cli("predict", "same.wmap", "-o", "y.npy", "-i", *words, status=status)
    return np.load("y.npy") if status == 0 else done.stderr


def png(pixels, size=None):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", *(size or pixels.shape[1::-1]), 8, 0, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype("u1").tobytes() for row in pixels)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(("name", "size"), [("whole", (None, None)), ("small", (12, 14))])
def test_every_kind_of_image_has_the_pixels_of_load_img(channels, name, size):
    found = seen_by((*size, channels), IMAGES)
    for path, ours, keras in zip(sorted(IMAGES.iterdir()), found, LOADED[f"{name}_{channels}"], strict=True):
        np.testing.assert_array_equal(ours, keras, path.name)


@pytest.mark.parametrize("method", ["nearest", "bilinear", "bicubic", "lanczos", "box", "hamming"])
@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("size", [(5, 8), (27, 15)])
def test_resizing_is_that_of_load_img(method, channels, size):
    found = seen_by((*size, channels), IMAGES / "rgba.png", "--interpolation", method)
    np.testing.assert_array_equal(found, LOADED[f"{method}_{size[0]}_{channels}"])


@pytest.mark.parametrize("scale", ["unit", "signed", "caffe", "torch"])
def test_scaling_is_that_of_preprocess_input(scale):
    assert_close(seen_by((5, 8, 3), IMAGES / "rgb.png", "--scale", scale), LOADED[scale])


def test_other_layouts_of_an_input_get_the_same_pixels():
    colour, grey = LOADED["small_3"], LOADED["small_1"]
    np.testing.assert_array_equal(seen_by((3, 12, 14), IMAGES), colour.transpose(0, 3, 1, 2))
    np.testing.assert_array_equal(seen_by((None, None, 3), IMAGES, "--size", "12x14"), colour)
    np.testing.assert_array_equal(seen_by((12, 14), IMAGES), grey[..., 0])
    np.testing.assert_array_equal(seen_by((12 * 14,), IMAGES, "--size", "12x14"), grey.reshape(len(grey), -1))
    assert "give its --size" in seen_by((12 * 14,), IMAGES, status=1)
    assert "which --size contradicts" in seen_by((12, 14, 3), IMAGES, "--size", "14x12", status=1)


@pytest.fixture
def digit_folder(digits):
    Path("digits/more").mkdir(parents=True)
    for i, image in enumerate(digits[0]):
        Path(f"digits/{'more/' * (i > 4)}{i}.png").write_bytes(png(image))
    Path("labels.txt").write_text(
        "\ufeff" + "\r\n".join("zero one two three four five six seven eight =9".split()) + "\r\n"
    )
    return "digits"


def test_links_to_folders_are_followed_but_not_in_a_circle(models, digit_folder):
    Path("digits/more").rename("elsewhere")
    Path("digits/more").symlink_to("../elsewhere")
    Path("digits/again").symlink_to(".")
    Path("elsewhere/back").symlink_to("../digits")
    done = cli("predict", models / "digits.wmap", "-i", digit_folder, "--scale", "none", "--json")
    assert json.loads(done.stdout)["ids"][0]["values"] == [f"digits/{'more/' * (i > 4)}{i}.png" for i in range(10)]


def test_labels_name_the_best_classes_and_unreadable_files_do_not_stop_the_rest(models, digit_folder):
    jpeg = (IMAGES / "baseline.jpg").read_bytes()
    frame = jpeg.index(b"\xff\xc0") + 5
    bad = {
        "cut.jpg": (jpeg[:-60], "no sound JPEG file"),
        "cut.png": ((IMAGES / "rgb.png").read_bytes()[:-60], "it is cut off"),
        "empty.png": (b"", "the file is empty"),
        "huge.jpg": (jpeg[:frame] + struct.pack(">HH", 60000, 60000) + jpeg[frame + 4 :], "60000 by 60000 pixels"),
        "huge.png": (png(np.zeros((1, 1)), (2**31 - 1, 2**31 - 1)), "the limit is 134,217,728"),
        "page.jpg": (b"<html>", "neither a JPEG nor a PNG"),
    }
    for name, (data, _) in bad.items():
        Path(digit_folder, name).write_bytes(data)
    Path(digit_folder, "._0.png").write_bytes(b"of macOS")
    Path(digit_folder, "Thumbs.db").write_bytes(b"of Windows")
    words = ["predict", models / "digits.wmap", "-i", digit_folder, "--scale", "none", "--labels", "labels.txt"]

    report = json.loads(cli(*words, "--json", status=1).stdout)
    assert [best[0]["index"] for best in report["best"]] == list(range(10))
    assert report["ids"][0]["values"][4:6] == ["digits/4.png", "digits/more/5.png"]
    assert "Thumbs.db" in report["notes"][0]
    for failure, (name, (_, reason)) in zip(report["failures"], bad.items(), strict=True):
        assert failure["file"] == f"digits/{name}" and reason in failure["error"]["message"]

    assert cli(*words, status=1).stdout.splitlines()[3].split()[:2] == ["digits/2.png", "two"]
    cli(*words, "--top", "2", "-o", "best.csv", status=1)
    best = pd.read_csv("best.csv")
    assert list(best) == ["file", "label", "score", "label_2", "score_2"]
    assert list(best["label"][-2:]) == ["eight", "'=9"] and (best["score"] > best["score_2"]).all()


@pytest.mark.parametrize(
    "labels",
    [
        list("abcdefghij"),
        {str(i): ["n0", name] for i, name in reversed(list(enumerate("abcdefghij")))},
        {name: i for i, name in reversed(list(enumerate("abcdefghij")))},
    ],
)
def test_labels_may_be_json(models, labels):
    Path("labels.json").write_text(json.dumps(labels))
    done = cli("predict", models / "digits.wmap", "-i", DEMO / "examples.npy", "--labels", "labels.json", "--json")
    assert "".join(best[0]["label"] for best in json.loads(done.stdout)["best"]) == "abcdefghij"


def test_labels_must_fit_the_output(models):
    Path("labels.txt").write_text("no\nyes\n")
    words = ["--labels", "labels.txt"]
    assert (
        "has 2 labels, but"
        in cli("predict", models / "digits.wmap", "-i", DEMO / "examples.npy", *words, status=1).stderr
    )
    np.save("x.npy", [[0.75], [0.125]])
    seen_by((1,), "x.npy")
    assert (
        cli("predict", "same.wmap", "-i", "x.npy", *words, "--top=1", "-o", "-").stdout
        == "label,score\nyes,0.75\nno,0.875\n"
    )


def test_a_sound_has_the_samples_of_decode_wav():
    short, stereo = DECODED["samples_short"], DECODED["samples_stereo"]
    np.testing.assert_array_equal(seen_by((None,), SOUNDS / "short.wav")[0], short[:, 0])
    np.testing.assert_array_equal(seen_by((900, 2), SOUNDS / "stereo.wav")[0], stereo)
    both = seen_by((800, 1), SOUNDS / "short.wav", SOUNDS / "stereo.wav", "--mono", "--fit-length")
    np.testing.assert_array_equal(both[..., 0], [np.pad(short[:, 0], (0, 100)), stereo[:800].mean(axis=1)])


def test_a_sound_that_does_not_fit_is_not_changed_unasked():
    assert "is 700 samples long, but the model takes 800" in seen_by((800,), SOUNDS / "short.wav", status=1)
    assert "has 2 channels, but the model takes 1" in seen_by((900,), SOUNDS / "stereo.wav", status=1)
    assert "has 8000 samples a second" in seen_by((800,), SOUNDS / "slow.wav", "--sample-rate", "16000", status=1)
    assert "is no waveform" in seen_by((20, 40), SOUNDS / "slow.wav", status=1)
    Path("cut.wav").write_bytes((SOUNDS / "short.wav").read_bytes()[:-100])
    assert "cut.wav: is cut off" in seen_by((None,), "cut.wav", status=1)


def assert_near(found, tensorflow):
    np.testing.assert_allclose(found, tensorflow, rtol=0, atol=1e-5 * np.abs(tensorflow).max())


@pytest.mark.parametrize(
    "options", [{}, {"input_nodes": "decoded"}, {"input_nodes": "decoded", "fix": {"decoded:1": 16000}}]
)
def test_a_graph_that_begins_with_decode_wav_takes_the_files(options):
    assert "16000 Hz" in weightmap.convert(FILES / "keywords.pb", "m.wmap", **options)["notes"][-1]
    done = cli("predict", "m.wmap", "-i", SOUNDS, "-o", "y.npy", status=1)
    assert "slow.wav: has 8000 samples a second, but the model takes 16000" in done.stderr
    assert_near(np.load("y.npy"), np.vstack([DECODED["keywords_short"], DECODED["keywords_stereo"]]))


def test_the_rate_of_decode_wav_can_be_set():
    weightmap.convert(FILES / "keywords.pb", "m.wmap", fix={"decoded:1": 8000})
    shutil.copy(SOUNDS / "slow.wav", "no_extension")
    cli("predict", "m.wmap", "-i", "wav_data=no_extension", "-o", "y.npy")
    assert_near(np.load("y.npy"), DECODED["keywords_slow"])


def test_a_signature_that_reads_and_decodes_a_file_takes_any_rate():
    weightmap.convert(FILES / "loudness", "m.wmap")
    assert weightmap.load("m.wmap").inputs == (("path", "float32", (None, 2)),)
    cli("predict", "m.wmap", "-i", SOUNDS, "-o", "y.npy")
    assert_near(np.load("y.npy"), [DECODED[f"loudness_{name}"] for name in ("short", "slow", "stereo")])
