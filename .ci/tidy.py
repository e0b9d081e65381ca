"""Runs clang-tidy on every file of a build, or on those under some folders: tidy.py BUILD [FOLDER...]

Nearly all of clang-tidy's time goes into the headers that a file includes. So the files of a folder are checked as one
text, as a unity build compiles them. A file of #include lines would not do, since some checks pass over included files.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from bisect import bisect_right
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDED = re.compile(r'^#include "(.*)"$', re.M)
PRECOMPILED = re.compile(r"-include \S*cmake_pch\.hxx")
PLACE = re.compile(r"\S*joined\.c(?:pp)?:(\d+)")

Flags = tuple[str, ...]


def units(build: Path, folders: list[str]) -> dict[tuple[Path, ...], Flags]:
    """The files of each folder that share their flags. The kernels, which are compiled several times, come once."""
    listed = subprocess.check_output(["git", "ls-files", *folders], cwd=ROOT, text=True).splitlines()
    tracked = {ROOT / name for name in listed}
    groups: dict[tuple[Path, Flags], list[Path]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        names = INCLUDED.findall(Path(entry["file"]).read_text()) if "/Unity/" in entry["file"] else [entry["file"]]
        words = shlex.split(PRECOMPILED.sub("", entry["command"]))
        # The compiler's warnings are the build's business.
        flags = tuple(word for word in words[1 : words.index("-o")] if not word.startswith("-W"))
        for file in sorted(tracked.intersection(map(Path, names))):
            groups[file.parent, flags].append(file)
    return {tuple(files): flags for (_, flags), files in groups.items()}


def check(files: tuple[Path, ...], flags: Flags) -> str:
    """What clang-tidy finds, with each place given in its own file."""
    texts = [file.read_text() + "\n" for file in files]
    starts = [0, *accumulate(text.count("\n") for text in texts)]

    def own_place(match: re.Match[str]) -> str:
        position = bisect_right(starts, int(match[1]) - 1) - 1
        return f"{files[position]}:{int(match[1]) - starts[position]}"

    with tempfile.TemporaryDirectory() as scratch:
        joined = Path(scratch, "joined" + files[0].suffix)
        joined.write_text("".join(texts))
        command = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", str(joined), "--", *flags]
        done = subprocess.run([*command, "-w", "-ferror-limit=0"], capture_output=True, text=True, check=False)
    return PLACE.sub(own_place, done.stdout + done.stderr) if done.returncode != 0 else ""


def main() -> int:
    batches = units(Path(sys.argv[1]), sys.argv[2:])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        findings = "".join(pool.map(check, batches, batches.values()))
    print(findings or f"clang-tidy: {sum(map(len, batches))} files are clean")
    return 0 if batches and not findings else 1


if __name__ == "__main__":
    sys.exit(main())
