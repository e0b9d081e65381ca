"""Checks a build against folders that record.py made: replay.py WEIGHTMAP FOLDER...

Each saved file must be predicted correctly or refused. Exits 1 otherwise. Needs only NumPy.
"""

import argparse
import collections
import concurrent.futures
import fnmatch
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

RIGHT = "right"
REFUSED = "refused"
# These two need the second opinions of `record.py --doubts`.
NOT_SAVED = "not in the file"  # Keras, loading its own file, agrees with weightmap and not with the original.
INCONSISTENT = "inconsistent in Keras"  # `predict` agrees with weightmap, and not with an eager call.
WRONG = "WRONG"
FAILED = "FAILED"  # A crash, weights that do not convert, or a graph that cannot run on what Keras took.
FAULTS = (WRONG, FAILED)

Result = collections.namedtuple("Result", "case format outcome details")


def run(folder, *command):
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, cwd=folder, capture_output=True, encoding="utf-8", timeout=120)
    except subprocess.TimeoutExpired:
        return None, f"{words[1]} did not end"
    return done.returncode, " ".join(done.stderr.split())


def load(path, names=()):
    """The arrays in the order of `names`, if the archive has just those, and otherwise in its own."""
    with np.load(str(path)) as archive:
        return [archive[name] for name in (names if sorted(names) == sorted(archive.files) else archive.files)]


def differing(ours, theirs):
    """Numbers must agree within 1e-4 of the largest magnitude, and integers and strings exactly."""
    if theirs.dtype.kind != "f" or ours.dtype.kind == "U":
        return ours.astype(object) != theirs.astype(object)
    ours, theirs = ours.astype("float64"), theirs.astype("float64")
    tolerance = 1e-4 * np.abs(theirs[np.isfinite(theirs)]).max(initial=0) + 1e-6
    return ~np.isclose(ours, theirs, rtol=0, atol=tolerance, equal_nan=True)


def difference(found, expected):
    """How the lists of outputs differ, or "" if they agree."""
    if [each.shape for each in found] != [each.shape for each in expected]:
        return f"shapes {[each.shape for each in found]}, expected {[each.shape for each in expected]}"
    for position, (ours, theirs) in enumerate(zip(found, expected)):
        differs = np.asarray(differing(ours, theirs))
        if differs.any():
            return f"output {position} has {ours[differs][0]} for {theirs[differs][0]}, and {differs.sum()} differ"
    return ""


def check(weightmap, folder, case, format_name, scratch):
    """Returns an outcome and its details."""
    container, result = scratch / "model.wmap", scratch / "found.npz"
    status, message = run(
        folder, weightmap, "convert", *case["sources"][format_name], "-o", container, "--require-graph"
    )
    if status != 0:
        _, is_refusal, reason = message.partition("a graph is required, but there is none: ")
        return (REFUSED, reason) if status == 1 and is_refusal else (FAILED, message)

    given = [word for path in sorted(folder.glob("input_*.npy")) for word in ("-i", path.name)]
    status, message = run(folder, weightmap, "predict", container, *given, "-o", result)
    if status != 0:
        return FAILED, message
    found = load(result, case["output_names"])
    details = difference(found, load(folder / "outputs.npz"))
    if not details:
        return RIGHT, ""
    for outcome, opinion in ((INCONSISTENT, "predicted.npz"), (NOT_SAVED, f"reloaded-{format_name}.npz")):
        if (folder / opinion).exists() and not difference(found, load(folder / opinion)):
            return outcome, details
    return WRONG, details


def check_case(weightmap, folder, formats):
    """A result for each format. None if Keras could not run the model."""
    case = json.loads((folder / "case.json").read_text())
    if "not_run" in case:
        return None
    results = []
    for format_name in (each for each in case["sources"] if not formats or each in formats):
        with tempfile.TemporaryDirectory() as scratch:
            outcome, details = check(weightmap, folder, case, format_name, Path(scratch))
        results.append(Result(folder.name, format_name, outcome, f"{details} [{case['description']}]"))
    return results


def replay(arguments, root):
    """Yields the results of each case in turn, as `check_case` gives them."""
    weightmap = Path(shutil.which(arguments.weightmap) or arguments.weightmap).resolve()
    folders = [
        path.parent
        for path in sorted(root.resolve().glob("*/case.json"))
        if any(fnmatch.fnmatchcase(path.parent.name, pattern) for pattern in arguments.only)
    ]
    with concurrent.futures.ThreadPoolExecutor(arguments.jobs) as pool:
        yield from pool.map(lambda folder: check_case(weightmap, folder, arguments.formats), folders)


def report(title, cases, verbose):
    """Prints what needs a look and the tally. Returns whether something was right and nothing at fault."""
    models, by_format = collections.Counter(), collections.defaultdict(collections.Counter)
    for results in cases:
        models["not run" if results is None else "run" if results else "no file"] += 1
        for result in results or []:
            by_format[result.format][result.outcome] += 1
            if result.outcome != RIGHT and (verbose or result.outcome != REFUSED):
                print(f"{result.outcome}: {result.case} {result.format}: {result.details}", flush=True)
    total = sum(by_format.values(), collections.Counter())
    print(f"{title}: {models['run']} models, plus {models['not run']} not run and {models['no file']} without a file")
    for name, counts in [*sorted(by_format.items()), ("all", total)]:
        print(f"  {name}: " + ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()), flush=True)
    return total[RIGHT] > 0 and not any(total[fault] for fault in FAULTS)


def add_options(parser):
    parser.add_argument("--formats", nargs="+", metavar="FORMAT", help="such as h5 or export; default: all recorded")
    parser.add_argument("--jobs", type=int, default=1, help="how many cases to check at once")
    parser.add_argument("--verbose", action="store_true", help="also print the refusals")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weightmap", help="the program")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN", help="such as 'layer-Conv*'")
    add_options(parser)
    arguments = parser.parse_args()
    passed = [report(root, replay(arguments, root), arguments.verbose) for root in arguments.folders]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
