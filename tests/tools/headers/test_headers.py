"""What compilers say about programs that use the public headers."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
FOLDERS = [ROOT / "runtime/include", ROOT / "converter/include"]


@pytest.fixture(params=["gcc", "clang"])
def compiler(request):
    return request.param


def diagnostics(compiler, source, *flags):
    program = {"gcc": "g++", "clang": "clang++"}[compiler]
    if shutil.which(program) is None:
        pytest.skip(f"needs {program}")
    words = [program, "-std=c++20", "-Wall", "-Wextra", "-Wpedantic", *(f"-I{folder}" for folder in FOLDERS), *flags]
    result = subprocess.run([*words, source], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stderr


def test_a_view_that_outlives_its_owner_draws_a_warning_and_right_code_none(compiler, tmp_path):
    source = Path(__file__).with_name("lifetimes.cc")
    # GCC follows pointers only when it optimises.
    flags = ["-O2", "-c", "-o", tmp_path / "out.o"] if compiler == "gcc" else ["-fsyntax-only"]
    text = diagnostics(compiler, source, *flags)
    # GCC may place a warning in a header, and then says where that was inlined.
    warned = {int(line) for line in re.findall(r"lifetimes\.cc:(\d+):\d+:(?: warning|$)", text, re.MULTILINE)}
    marks = {number: line.partition("// dangles:")[2] for number, line in enumerate(source.read_text().split("\n"), 1)}
    assert warned >= {number for number, mark in marks.items() if compiler in mark}, text
    assert warned <= {number for number, mark in marks.items() if mark}, text


def test_any_one_option_can_be_set_alone_without_a_warning(compiler, tmp_path):
    includes, uses = [], []
    for header in (path for folder in FOLDERS for path in sorted(folder.glob("weightmap/*.h"))):
        for name, body in re.findall(r"^struct (\w+Options) \{(.*?)^\};", header.read_text(), re.MULTILINE | re.DOTALL):
            includes.append(f"#include <weightmap/{header.name}>")
            for field in re.findall(r"^  [\w:]+(?:<.*>)? (\w+)(?: =|\{|;)", body, re.MULTILINE):
                uses.append(f"weightmap::{name} {name}_{field}{{.{field} = weightmap::{name}().{field}}};")
    assert all(any(f"_{field}{{" in use for use in uses) for field in ["threads", "should_stop", "architecture"])
    source = tmp_path / "options.cpp"
    source.write_text("\n".join([*includes, *uses, ""]))
    assert diagnostics(compiler, source, "-fsyntax-only") == ""
