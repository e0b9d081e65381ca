"""Whatever happens to `convert` or `export`, the output is the old file or the new one, and nothing else is left."""

import os
import random
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import COMMAND, DEMO, FIXTURES, container_of, run, run_python

import weightmap

SOURCES_OF_SEVERAL_PARTS = [
    "tensorflow/tf1_14/export/model.model",
    "tensorflow/tf1_14/checkpoint",
    "sources/arrays/sharded",
    "sources/keras3/unzipped",
]


class Job:
    """A command that replaces the only file in out/."""

    def __init__(self, name, inputs):
        self.output = Path("out", name)
        self.output.parent.mkdir()
        command, suffix = ("convert", "h5") if name.endswith(".wmap") else ("export", "wmap")
        self.old_words = [COMMAND, command, inputs / f"old.{suffix}", "-o", self.output]
        self.words = [COMMAND, command, inputs / f"new.{suffix}", "-o", self.output]
        started = time.monotonic()
        run(*self.words)
        self.seconds = time.monotonic() - started
        self.new = self.output.read_bytes()
        run(*self.old_words)
        self.old = self.output.read_bytes()

    def outcome(self):
        """Says which file is there, and puts the old one back."""
        found = self.output.read_bytes()
        self.output.write_bytes(self.old)
        return "old" if found == self.old else "new" if found == self.new else "torn"

    def leftovers(self):
        return set(os.listdir("out")) - {self.output.name}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name, count in [("old", 100), ("new", 1_300_000)]:
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file["w"] = np.arange(count, dtype="f4")
        weightmap.convert(folder / f"{name}.h5", folder / f"{name}.wmap")
    return folder


@pytest.fixture(params=["out.wmap", "out.safetensors", "out.npz"])
def job(request, inputs):
    return Job(request.param, inputs)


def numbered_calls(strace, words, pattern, *options):
    """The calls whose traced line matches, each as (name, its number among that thread's calls of that name, line)."""
    counts = {}
    for line in strace(words, "-e", "trace=%file,%desc", *options)[1]:
        if match := re.match(r"(\d+) +(\w+)\(", line):
            counts[match.groups()] = counts.get(match.groups(), 0) + 1
            if re.search(pattern, line) and not re.search(r"execve|write\(1|partial-[1-9]", line):
                yield match[2], counts[match.groups()], line


def test_each_system_call_fails_in_turn(strace, job):
    calls = list(numbered_calls(strace, job.words, r'["/]out[/">]|/proc/self/fd/'))
    job.outcome()
    refused = set()
    for name, number, line in calls:
        error = "ENOSPC" if "write" in name else "EIO"
        done, _ = strace(job.words, "-e", f"inject={name}:error={error}:when={number}")
        outcome = job.outcome()
        assert not job.leftovers(), line
        if done.returncode == 0:
            assert outcome == "new", line
        else:
            assert outcome == "old" or (outcome == "new" and "the file is whole" in done.stderr), line
            if done.returncode == 1 and job.output.name in done.stderr:
                refused.add(name.removesuffix("at"))
    assert refused >= {"pwrite64", "fsync", "link", "rename"}


@pytest.mark.parametrize("name", SOURCES_OF_SEVERAL_PARTS)
def test_each_system_call_on_a_source_fails_in_turn(strace, name):
    """A part that could not be read, or even looked for, must not pass for one that is absent."""
    source = FIXTURES.parent / name
    words = [COMMAND.with_name("weightmap-convert"), "convert", source, "-o", "m.wmap"]
    # Calls are counted in each process, so without this filter a failure would also hit the parent's loader.
    paths = re.findall(rf'["<]({re.escape(str(source.parent))}[^">]*)', "\n".join(strace(words)[1]))
    only = [f"--trace-path={path}" for path in set(paths)]
    calls = list(numbered_calls(strace, words, "", *only))
    whole = Path("m.wmap").read_bytes()
    refused = 0
    for call, number, line in calls:
        Path("m.wmap").unlink(missing_ok=True)
        done, _ = strace(words, "-e", f"inject={call}:error=EIO:when={number}", *only)
        if done.returncode == 0:
            assert Path("m.wmap").read_bytes() == whole, line
        else:
            assert done.returncode == 1 and "Input/output error" in done.stderr and not os.listdir(), line + done.stderr
            refused += 1
    assert refused > 5


def test_the_next_run_removes_what_a_kill_leaves(strace, job):
    strace(job.words, "-e", "inject=rename,renameat:signal=KILL")
    assert job.outcome() == "old" and job.leftovers()
    run(*job.words)
    assert job.outcome() == "new" and not job.leftovers()


def test_without_unnamed_files(strace, job):
    refuse = ["-e", "inject=access:error=ENOENT"]  # As without /proc, through which such a file gets its name.
    done, trace = strace(job.words, *refuse)
    assert done.returncode == 0 and any("O_EXCL" in line for line in trace)
    assert job.outcome() == "new" and not job.leftovers()
    for fault in ["fsync:error=EIO", "pwrite64:signal=INT", "pwrite64:signal=TERM"]:
        assert strace(job.words, *refuse, "-e", f"inject={fault}")[0].returncode != 0
        assert job.outcome() == "old" and not job.leftovers(), fault


def test_a_hundred_kills_at_random_times(job):
    moments = random.Random(0)
    outcomes = []
    for attempt in range(100):
        with subprocess.Popen(job.words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            time.sleep(moments.uniform(0, job.seconds))
            process.send_signal(signal.SIGINT if attempt % 4 == 0 else signal.SIGKILL)
            process.communicate()  # Also waits for its child, which shares the pipes.
        outcomes.append(job.outcome())
        assert len(job.leftovers()) <= 1
    assert "torn" not in outcomes and "old" in outcomes
    run(*job.words)
    assert not job.leftovers()


def test_two_writers_leave_one_whole_file(job):
    for _ in range(5):
        processes = [subprocess.Popen(words, stdout=subprocess.DEVNULL) for words in [job.words, job.old_words] * 2]
        assert [process.wait() for process in processes] == [0] * 4
        assert job.outcome() != "torn" and not job.leftovers()


def test_a_file_size_limit(job):
    done = run(*job.words, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3 << 20,) * 2))
    assert "File too large" in done.stderr
    assert job.outcome() == "old" and not job.leftovers()


def test_a_container_that_shrinks_under_a_command():
    path = container_of({f"tensor_{i}": np.ones(1) for i in range(3000)})
    # It prints more than a pipe holds, so it has not finished reading the file when that is cut.
    with subprocess.Popen([COMMAND, "inspect", path], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.raw.read(1)
        os.truncate(path, 0)
        errors = process.communicate()[1].decode()
    assert process.returncode == 1
    assert "tensors.wmap: the file shrank" in errors


@pytest.mark.parametrize("words", [["verify"], ["export", "-o", "y.npz"], ["predict", "-i", DEMO / "examples.npy"]])
@pytest.mark.parametrize("size", [0, 8192])
def test_a_container_that_shrinks_once_it_is_mapped(strace, models, words, size):
    path = Path(shutil.copy(models / "digits.wmap", "m.wmap")).resolve()
    words = [COMMAND, words[0], path, *words[1:]]
    closes = [number for call, number, _ in numbered_calls(strace, words, "m.wmap") if call == "close"]
    Path("y.npz").unlink(missing_ok=True)
    stop = ["strace", "-e", "trace=close", "-e", f"inject=close:signal=STOP:when={closes[-1]}"]
    with subprocess.Popen([*stop, *words], stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert any("stopped by SIGSTOP" in line for line in process.stderr)
        os.truncate(path, size)
        os.killpg(process.pid, signal.SIGCONT)
        errors = process.stderr.read()
    assert process.returncode == 1 and re.search(r"m\.wmap.*: .*shr[au]nk", errors), errors
    assert os.listdir() == ["m.wmap"]


def test_the_library_installs_no_signal_handler(models):
    code = """import re, signal, sys, numpy
def caught():
    mask = int(re.search(r"SigCgt:\\s(\\w+)", open("/proc/self/status").read())[1], 16)
    return {number for number in signal.valid_signals() if mask >> (number - 1) & 1}
before = caught()
import weightmap
for paging in ["lazy", "background", "prefault", "read"]:
    weightmap.load(sys.argv[1], paging=paging, threads=2).predict(numpy.ones((500, 8, 8, 1)))
print(caught() - before)"""
    assert run_python(code, models / "digits.wmap") == "set()\n"


def test_ctrl_c_stops_a_conversion_in_python():
    with h5py.File("huge.h5", "w") as file:
        dataset = file.create_dataset("w", (400, 1 << 18), "f4", chunks=(1, 1 << 18), compression="gzip")
        dataset[0] = np.arange(1 << 18) % 251
        for row in range(1, 400):
            dataset.id.write_direct_chunk((row, 0), dataset.id.read_direct_chunk((0, 0))[1])
    code = """import os, signal, weightmap
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.05)
try:
    weightmap.convert("huge.h5")
except KeyboardInterrupt:
    print(os.listdir())"""
    assert run_python(code) == "['huge.h5']\n"


def test_damaged_hdf5_never_harms_the_interpreter():
    data = (FIXTURES / "member.h5").read_bytes()
    places = random.Random(0)
    refused = 0
    for _ in range(40):
        damaged = bytearray(data)
        for _ in range(20):
            damaged[places.randrange(8, len(data))] = places.randrange(256)
        Path("damaged.h5").write_bytes(damaged)
        try:
            weightmap.convert("damaged.h5")
            weightmap.verify("damaged.wmap")
        except weightmap.Error as error:
            assert "damaged.h5" in str(error)
            refused += 1
    assert refused > 0


def test_an_ordinary_user_in_a_read_only_folder():
    as_user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as scratch:
        here, out = Path(scratch, "nur lesen ü"), Path(scratch, "out ü")
        here.mkdir()
        out.mkdir()
        for file in (COMMAND, COMMAND.with_name("weightmap-convert"), DEMO / "digits.h5", DEMO / "examples.npy"):
            shutil.copy(file, here)
        for folder, mode in [(scratch, 0o755), (here, 0o555), (out, 0o777)]:
            os.chmod(folder, mode)

        def as_ordinary_user(*words, status=0):
            return run(here / "weightmap", *words, cwd=here, status=status, **as_user)

        assert "Permission denied" in as_ordinary_user("convert", "digits.h5", status=1).stderr
        as_ordinary_user("convert", "digits.h5", "-o", out / "m ü.wmap")
        as_ordinary_user("verify", out / "m ü.wmap", "--against", "digits.h5")
        as_ordinary_user("export", out / "m ü.wmap", "-o", out / "m ü.npz")
        assert "argmax" in as_ordinary_user("predict", out / "m ü.wmap", "-i", "examples.npy").stdout


def test_a_file_system_that_cannot_map_files(strace, models):
    def without_mmap(path, *words):
        return strace([COMMAND, *words], "-P", Path(path).resolve(), "-e", "inject=mmap:error=ENODEV")[0]

    model, examples = models / "digits.wmap", DEMO / "examples.npy"
    assert "--paging read" in without_mmap(model, "predict", model, "-i", examples).stderr
    assert without_mmap(model, "predict", model, "-i", examples, "--paging", "read").returncode == 0
    np.save("large.npy", np.tile(np.load(examples).astype("f8"), (300, 1, 1, 1)))
    assert without_mmap("large.npy", "predict", model, "-i", "large.npy").returncode == 0
    graph = FIXTURES.parent / "tensorflow/tf1_14/frozen.pb"
    assert without_mmap(graph, "convert", graph).returncode == 0
