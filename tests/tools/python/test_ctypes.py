"""libweightmap.so, as a language without a compiler uses it."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest
from support import COMMAND, ROOT, assert_close, examples, run, run_python

LIBRARY = COMMAND.resolve().parents[1] / "runtime/libweightmap.so"
pytestmark = pytest.mark.skipif(not LIBRARY.exists(), reason="needs a build folder")


def test_the_example_of_the_docs(models, digits):
    Path("digits.wmap").symlink_to(models / "digits.wmap")
    np.save("images.npy", digits[0])
    (code,) = examples("docs/c.md", "python")
    run_python(code.replace("libweightmap.so.1", f"{LIBRARY}.1") + "np.save('y.npy', probabilities)")
    assert_close(np.load("y.npy"), digits[1])


def test_a_failure_is_an_error_with_a_code_and_a_message():
    library = ctypes.CDLL(str(LIBRARY))
    library.weightmap_model_open.restype = ctypes.c_void_p
    library.weightmap_error_message.restype = ctypes.c_char_p
    model = ctypes.c_void_p()
    error = ctypes.c_void_p(library.weightmap_model_open(b"missing.wmap", None, ctypes.byref(model)))
    assert library.weightmap_error_code(error) == 1 and not model
    assert library.weightmap_error_message(error).startswith(b"missing.wmap: ")
    library.weightmap_error_free(error)


def test_it_exports_just_the_functions_of_its_header_under_a_versioned_name():
    symbols = {
        line.split()[-1].partition("@")[0] for line in run("nm", "-D", "--defined-only", LIBRARY).stdout.splitlines()
    }
    header = (ROOT / "runtime/include/weightmap/c.h").read_text()
    assert symbols - {"WEIGHTMAP_1"} == set(re.findall(r"\b(weightmap_\w+)\(", header))
    assert "[libweightmap.so.1]" in run("readelf", "-d", LIBRARY).stdout
