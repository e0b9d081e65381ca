"""Shows that the check of includes refuses each kind of wrong direction, and passes the right ones."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[3] / ".ci/check_includes.py"


def check(root, folder, included):
    for path, text in {f"{folder}/a.cpp": f"#include {included}\n", "converter/include/weightmap/npy.h": ""}.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return subprocess.run([sys.executable, CHECK, root], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("folder", "included"),
    [
        ("runtime/src/paging", '"runtime/src/container/index.h"'),
        ("runtime/src/pool", '"converter/src/io/input_file.h"'),
        ("runtime/src/pool", "<weightmap/npy.h>"),
        ("runtime/include/weightmap", '"runtime/src/base/message.h"'),
        ("runtime/src/c", '"runtime/src/planner/plan.h"'),
        ("converter/src/readers/hdf5", '"converter/src/writer/writer.h"'),
        ("converter/src/frontends/keras", '"converter/src/writer/writer.h"'),
        ("converter/src/graph/passes", '"converter/src/frontends/keras/lower.h"'),
        ("converter/src/operators", '"converter/src/frontends/tensorflow/lower.h"'),
        ("converter/src/frontends/keras/layers", '"converter/src/frontends/tensorflow/lower.h"'),
        ("converter/src/frontends/tensorflow", '"converter/src/frontends/keras/lower.h"'),
        ("tools/cli/weightmap", '"converter/src/readers/detect.h"'),
        ("tools/cli/server/models", '"converter/src/readers/detect.h"'),
        ("tools/cli/server/http", '"tools/cli/server/protocol/routes.h"'),
        ("tools/cli/server/models", '"tools/cli/server/service.h"'),
        ("tools/python/native", '"tools/cli/common/command.h"'),
        ("converter/src/io", '"../writer/writer.h"'),
        ("converter/src/io", '"converter/src/io/../writer/writer.h"'),
        ("converter/src/unlisted", "<vector>"),
    ],
)
def test_a_wrong_include_fails(tmp_path, folder, included):
    done = check(tmp_path, folder, included)
    assert done.returncode == 1
    assert done.stdout.startswith(f"{folder}/a.cpp")


@pytest.mark.parametrize(
    ("folder", "included"),
    [
        ("runtime/src/container", '"runtime/src/paging/storage.h"'),
        ("runtime/src/base", "<weightmap/error.h>"),
        ("converter/src/frontends/keras/layers", '"converter/src/operators/layout.h"'),
        ("converter/src/pipeline", '"converter/src/writer/writer.h"'),
        ("tools/cli/converter", '"converter/src/readers/detect.h"'),
    ],
)
def test_a_right_include_passes(tmp_path, folder, included):
    assert check(tmp_path, folder, included).returncode == 0
