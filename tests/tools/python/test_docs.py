"""Runs the examples in the docs as they stand there."""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support import DEMO, ROOT, assert_close, cli, examples, run, run_python

import weightmap


def example_with(text, page, language):
    (block,) = (block for block in examples(page, language) if text in block)
    return block


def test_the_readme_commands(command_on_path):
    Path("tools").symlink_to(ROOT / "tools")
    (code,) = examples("README.md", "sh")
    rows = [line.split()[:2] for line in run("bash", "-ec", code).stdout.splitlines()[-10:]]
    assert rows == [[str(digit)] * 2 for digit in range(10)]


def test_the_readme_python_example():
    Path("tools").symlink_to(ROOT / "tools")
    (code,) = examples("README.md", "python")
    assert run_python(code).startswith("[0 1 2 3 4 5 6 7 8 9]\n")


@pytest.mark.parametrize(
    ("page", "language", "package", "compiler"),
    [("README.md", "cpp", "weightmap", "c++ -std=c++20"), ("docs/c.md", "c", "weightmap-c", "cc -std=c99 -pedantic")],
)
def test_an_example_against_the_installed_library(models, tmp_path, page, language, package, compiler):
    if "WEIGHTMAP_BUILD_DIR" not in os.environ:
        pytest.skip("needs WEIGHTMAP_BUILD_DIR, which tools/test sets")
    run("cmake", "--install", os.environ["WEIGHTMAP_BUILD_DIR"], "--prefix", tmp_path / "prefix")
    (folder,) = tmp_path.glob("prefix/**/pkgconfig")
    flags = run("pkg-config", "--cflags", "--libs", package, env=os.environ | {"PKG_CONFIG_PATH": str(folder)})
    (code,) = examples(page, language)
    Path(f"example.{language}").write_text(code)
    words = compiler.replace("c++ ", os.environ.get("CXX", "c++") + " ").split()
    run(*words, "-Wall", "-Werror", f"example.{language}", f"-Wl,-rpath,{folder.parent}", *flags.stdout.split())
    shutil.copy(models / "digits.wmap", ".")
    printed = np.array(run("./a.out").stdout.split(), float)
    assert_close(printed, weightmap.load("digits.wmap").predict(np.zeros((1, 8, 8, 1)))[0])


def test_each_message_of_the_troubleshooting_page_is_one_of_the_product(models):
    patterns = ("runtime/**/*.cpp", "converter/**/*.cpp", "tools/cli/**/*.cpp", "tools/cmake/*", "tools/r/R/*")
    code = "".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))
    code = re.sub(r'",?\s+"', "", code)  # A long message is written in parts.
    code += cli("predict", models / "gru.wmap", "-i", DEMO / "examples.npy", status=1).stderr
    tables = (ROOT / "docs/troubleshooting.md").read_text().partition("## No message")[0]
    messages = re.findall("`(.*?)`", "".join(re.findall(r"^\| (`.*?) \|", tables, re.M)))
    assert len(messages) > 20 and [message for message in messages if message not in code] == []


def test_each_link_leads_to_a_file_and_a_heading():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                page,
                anchor,
            )


def test_the_r_package_has_the_version_of_the_rest():
    assert f"\nVersion: {weightmap.__version__}\n" in (ROOT / "tools/r/DESCRIPTION").read_text()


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
    code = example_with("reticulate", "docs/r.md", "r")
    prologue = 'x <- array(readBin("x.bin", "double", 24), c(4, 2, 3))\n'
    Path("average.R").write_text(prologue + code + 'writeBin(as.vector(average), "average.bin")\n')
    search_path = os.pathsep.join([f"{sys.prefix}/numpy1", os.environ.get("PYTHONPATH", "")])  # See tools/test.
    run("Rscript", "average.R", env=os.environ | {"RETICULATE_PYTHON": sys.executable, "PYTHONPATH": search_path})
    assert_close(np.fromfile("average.bin").reshape((4, 2), order="F"), keras.mean(axis=0))
