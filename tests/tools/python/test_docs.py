"""Runs the examples in the docs as they stand there."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, assert_close, examples, run, run_python

import weightmap


def example_with(text, page, language):
    (block,) = (block for block in examples(page, language) if text in block)
    return block


def test_the_readme_python_example():
    Path("tools").symlink_to(ROOT / "tools")
    (code,) = examples("README.md", "python")
    assert run_python(code).startswith("[0 1 2 3 4 5 6 7 8 9]\n")


def test_the_readme_cpp_example_against_an_installed_runtime(models, tmp_path):
    if "WEIGHTMAP_BUILD_DIR" not in os.environ:
        pytest.skip("needs WEIGHTMAP_BUILD_DIR, which tools/test sets")
    run("cmake", "--install", os.environ["WEIGHTMAP_BUILD_DIR"], "--prefix", tmp_path / "prefix")
    (folder,) = tmp_path.glob("prefix/**/pkgconfig")
    flags = run("pkg-config", "--cflags", "--libs", "weightmap", env=os.environ | {"PKG_CONFIG_PATH": str(folder)})
    (code,) = examples("README.md", "cpp")
    Path("example.cpp").write_text(code)
    run(os.environ.get("CXX", "c++"), "-std=c++20", "-Wall", "-Werror", "example.cpp", *flags.stdout.split())
    shutil.copy(models / "digits.wmap", ".")
    printed = np.array(run("./a.out").stdout.split(), float)
    assert_close(printed, weightmap.load("digits.wmap").predict(np.zeros((1, 8, 8, 1)))[0])


def test_batch_scoring_on_a_dask_cluster(models, digits):
    x, keras = digits
    shutil.copy(models / "digits.wmap", ".")
    np.save("images.npy", np.tile(x, (450, 1, 1, 1)))
    Path("score.py").write_text(example_with("dask", "docs/python.md", "python"))
    run(sys.executable, "score.py")
    assert_close(np.load("scores.npy"), np.tile(keras, (450, 1)))


def test_an_ensemble_in_r(ensemble):
    if not shutil.which("Rscript") or run("Rscript", "-e", "cat(system.file(package='reticulate'))").stdout == "":
        pytest.skip("needs R with reticulate (Debian: r-cran-reticulate)")
    paths, x, keras = ensemble
    Path("models").symlink_to(paths[0].parent)
    x.astype("f8").ravel(order="F").tofile("x.bin")
    (code,) = examples("docs/python.md", "r")
    prologue = 'x <- array(readBin("x.bin", "double", 24), c(4, 2, 3))\n'
    Path("average.R").write_text(prologue + code + 'writeBin(as.vector(average), "average.bin")\n')
    search_path = os.pathsep.join([f"{sys.prefix}/numpy1", os.environ.get("PYTHONPATH", "")])  # See tools/test.
    run("Rscript", "average.R", env=os.environ | {"RETICULATE_PYTHON": sys.executable, "PYTHONPATH": search_path})
    assert_close(np.fromfile("average.bin").reshape((4, 2), order="F"), keras.mean(axis=0))
