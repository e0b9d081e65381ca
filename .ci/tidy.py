"""Runs clang-tidy on every file of a build: tidy.py BUILD"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def own_commands(build: Path) -> list[dict[str, str]]:
    """One command for each tracked file; the kernels have one for each instruction set."""
    tracked = subprocess.check_output(["git", "ls-files", "*.cpp"], cwd=ROOT, text=True).splitlines()
    commands = {entry["file"]: entry for entry in json.loads((build / "compile_commands.json").read_text())}
    return [commands[str(ROOT / name)] for name in tracked if str(ROOT / name) in commands]


def check(database: str, file: str) -> bool:
    command = ["clang-tidy", "--quiet", "-p", database, "--extra-arg=-Wno-unknown-warning-option", file]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    commands = own_commands(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(commands))
        clean = list(pool.map(lambda entry: check(database, entry["file"]), commands))
    print(f"clang-tidy: {sum(clean)} of {len(clean)} files are clean")
    return 0 if clean and all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
