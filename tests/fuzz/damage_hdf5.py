"""Converts damaged copies of the HDF5 fixtures: damage_hdf5.py WEIGHTMAP [COUNT [SEED]]

libhdf5 does crash on such files, so this tests the command that guards it, not a parser. Each copy must give a sound
container, or one line of error that names it. A copy that does neither is kept in the current folder.
"""

import collections
import random
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
STRUCTURES = re.compile(rb"HDF|TREE|HEAP|SNOD|GCOL|OHDR|FRHP|FHDB|BTHD|BTLF|FAHD|IEEE|\x11\x20\x1f\x00|_names|_config")
GUARDS = ["its reader crashed", "made no progress", "out of memory", "was killed"]


def damage(sound, choices):
    """Most of a file is weights and free space, so most changes go near the start of a structure."""
    data = bytearray(sound)
    starts = [match.start() for match in STRUCTURES.finditer(sound)]
    for _ in range(choices.choice([1, 1, 2, 4, 16])):
        near = choices.choice(starts) + choices.randrange(-48, 128)
        at = (near if choices.random() < 0.8 else choices.randrange(len(data))) % len(data)
        data[at] = choices.choice([0, 0xFF, choices.randrange(256), data[at] ^ 1 << choices.randrange(8)])
    return data


def outcome(weightmap, source):
    container = source.with_suffix(".wmap")
    done = subprocess.run([weightmap, "convert", source, "-o", container], capture_output=True, text=True, timeout=600)
    if done.returncode == 0:
        sound = subprocess.run([weightmap, "verify", container], capture_output=True).returncode == 0
        container.unlink()
        return "converted" if sound and not done.stderr else "wrong"
    one_line = re.fullmatch(rf"weightmap: error: {re.escape(str(source))}: .*\n", done.stderr)
    if done.returncode != 1 or not one_line or list(source.parent.iterdir()) != [source]:
        print(done.returncode, done.stderr)
        return "wrong"
    return next((f"refused: {guard}" for guard in GUARDS if guard in done.stderr), "refused")


def main(weightmap, count=3000, seed=0):
    choices = random.Random(int(seed))
    fixtures = sorted(path for folder in ("sources", "binding") for path in (FIXTURES / folder).rglob("*.h5"))
    outcomes = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "damaged.h5")
        for attempt in range(int(count)):
            source.write_bytes(damage(choices.choice(fixtures).read_bytes(), choices))
            result = outcome(weightmap, source)
            outcomes[result] += 1
            if result == "wrong":
                print("kept", shutil.copy(source, f"damaged-{seed}-{attempt}.h5"))
    print(dict(outcomes), f"peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024} MiB")
    return int(outcomes["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
