"""Runs clang-tidy on every file of a build, or on those under some folders: tidy.py BUILD [FOLDER...]

Nearly all of clang-tidy's time goes into the headers that a file includes. So files with the same flags are
checked as one text, and those whose private names clash there are checked apart.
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
MOST_FILES_JOINED = 24
PLACE = re.compile(r"\S*joined\.cpp:(\d+)")

Flags = tuple[str, ...]


def files_by_flags(build: Path, folders: list[str]) -> dict[Flags, list[Path]]:
    """A file that is compiled several times, as the kernels are, is listed once."""
    commands = {entry["file"]: entry["command"] for entry in json.loads((build / "compile_commands.json").read_text())}
    tracked = subprocess.check_output(["git", "ls-files", *folders], cwd=ROOT, text=True).splitlines()
    groups = defaultdict(list)
    for file in (ROOT / name for name in tracked if str(ROOT / name) in commands):
        words = shlex.split(commands[str(file)])
        # The compiler's warnings are the build's business, and joined files would shadow each other's names.
        groups[tuple(word for word in words[1 : words.index("-o")] if not word.startswith("-W"))].append(file)
    return groups


def run_joined(files: list[Path], flags: Flags, *options: str) -> str:
    """What clang-tidy finds, with each place given in its own file."""
    texts = [file.read_text() + "\n" for file in files]
    starts = [0, *accumulate(text.count("\n") for text in texts)]

    def own_place(match: re.Match[str]) -> str:
        position = bisect_right(starts, int(match[1]) - 1) - 1
        return f"{files[position]}:{int(match[1]) - starts[position]}"

    with tempfile.TemporaryDirectory() as scratch:
        joined = Path(scratch, "joined.cpp")
        joined.write_text("".join(texts))
        command = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", *options, str(joined), "--", *flags]
        done = subprocess.run([*command, "-w", "-ferror-limit=0"], capture_output=True, text=True, check=False)
    return PLACE.sub(own_place, done.stdout + done.stderr) if done.returncode != 0 else ""


def check(files: list[Path], flags: Flags) -> str:
    parsed = run_joined(files, flags, "--checks=-*,modernize-use-override") if len(files) > 1 else ""
    if "clang-diagnostic-error" not in parsed:
        return run_joined(files, flags)
    clashing = [file for file in files[1:] if re.search(rf"^{re.escape(str(file))}:\d+:\d+: error", parsed, re.M)]
    clashing = clashing or files[len(files) // 2 :]
    return check([file for file in files if file not in clashing], flags) + check(clashing, flags)


def main() -> int:
    batches = [
        (files[start : start + MOST_FILES_JOINED], flags)
        for flags, files in files_by_flags(Path(sys.argv[1]), sys.argv[2:]).items()
        for start in range(0, len(files), MOST_FILES_JOINED)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        findings = "".join(pool.map(lambda batch: check(*batch), batches))
    print(findings or f"clang-tidy: {sum(len(files) for files, _ in batches)} files are clean")
    return 0 if batches and not findings else 1


if __name__ == "__main__":
    sys.exit(main())
