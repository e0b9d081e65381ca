"""Checks that every #include points the way that docs/architecture.md lays down: check_includes.py [ROOT]"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def under(parent: str, names: str) -> list[str]:
    return [f"{parent}/{name}" for name in names.split()]


RUNTIME = under("runtime/src", "base system paging container graph kernels planner operations predictor pool")
CONVERTER = under(
    "converter/src", "io export source readers graph operators frontends/tensorflow frontends/keras writer pipeline"
)
PROGRAMS = under("tools/cli", "predict weightmap decoders converter server")
SERVER = under("tools/cli/server", "http protocol models")
TENSORFLOW, KERAS = under("converter/src/frontends", "tensorflow keras")
RUNTIME_HEADERS, CONVERTER_HEADERS = "runtime/include", "converter/include"
RUNTIME_BASICS = ["schema", RUNTIME_HEADERS, "runtime/src/base", "runtime/src/system"]


def in_order(folders: list[str], shared: list[str]) -> dict[str, set[str]]:
    """Each folder may use those before it, and the shared ones."""
    return {folder: {*shared, *folders[:position]} for position, folder in enumerate(folders)}


def allowed_uses() -> dict[str, set[str]]:
    """For each part, the other parts that it may include."""
    uses: dict[str, set[str]] = {
        "schema": set(),
        RUNTIME_HEADERS: set(),
        CONVERTER_HEADERS: {RUNTIME_HEADERS},
        "runtime/src/c": {RUNTIME_HEADERS, "runtime/src/base"},
    }
    uses |= in_order(RUNTIME, ["schema", RUNTIME_HEADERS])
    uses |= in_order(CONVERTER, ["schema", RUNTIME_HEADERS, *RUNTIME, CONVERTER_HEADERS])
    uses[KERAS].remove(TENSORFLOW)

    without_hdf5 = {*RUNTIME_BASICS, CONVERTER_HEADERS, "converter/src/io", "converter/src/export"}
    uses["tools/cli/common"] = without_hdf5
    uses |= {program: without_hdf5 | {"tools/cli/common"} for program in PROGRAMS}
    uses["tools/cli/converter"].update(CONVERTER)
    uses["tools/cli/weightmap"].add("tools/cli/predict")
    uses["tools/cli/decoders"].add("tools/cli/predict")
    uses |= in_order(SERVER, sorted(uses["tools/cli/server"]))
    uses["tools/cli/server"].update(SERVER)
    uses |= {tool: set(RUNTIME_BASICS) for tool in under("tools", "python r benchmarks")}
    return uses


USES = allowed_uses()
# The server reads TensorFlow Serving's config files with this, which needs nothing else of the readers.
BORROWED = {("tools/cli/server/models", "converter/src/readers/tensorflow/text_tokens.h")}
R_BUILD = "tools/r/tools/project/build"  # `R CMD INSTALL tools/r` leaves generated headers here.
INCLUDE = re.compile(r'^\s*#\s*include\s*(?:"([^"]+)"|<(weightmap/[^>]+)>)')


def part_of(path: str) -> str | None:
    return max((part for part in USES if path.startswith(part + "/")), key=len, default=None)


def locate(root: Path, quoted: str | None, public: str | None) -> str:
    """The included file's path from the root."""
    if quoted is not None and not quoted.startswith("weightmap/"):
        return quoted
    name = quoted or public
    return f"{CONVERTER_HEADERS if (root / CONVERTER_HEADERS / str(name)).exists() else RUNTIME_HEADERS}/{name}"


def problems_in(root: Path, file: Path) -> Iterator[str]:
    name = file.relative_to(root).as_posix()
    part = part_of(name)
    if part is None:
        yield f"{name}: its folder has no place in .ci/check_includes.py"
        return
    for number, line in enumerate(file.read_text().splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        included = locate(root, match[1], match[2])
        if part == "tools/r" and (file.parent / included).is_file():
            continue  # R builds its package from a copy, which has no root.
        used = part_of(included)
        if used is None or ".." in included.split("/"):
            yield f"{name}:{number}: name {included} by its path from the root, or in <> if it is a library's"
        elif used != part and used not in USES[part] and (part, included) not in BORROWED:
            yield f"{name}:{number}: {part} may not use {used} ({included})"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    folders = ("schema", "runtime", "converter", "tools")
    files = sorted(
        file for folder in folders for file in (root / folder).rglob("*") if file.suffix in (".h", ".c", ".cpp")
    )
    files = [file for file in files if not file.is_relative_to(root / R_BUILD)]
    problems = [problem for file in files for problem in problems_in(root, file)]
    print("\n".join(problems) or f"The includes of {len(files)} files point the right way")
    return 0 if files and not problems else 1


if __name__ == "__main__":
    sys.exit(main())
