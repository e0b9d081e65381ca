"""Compares weightmap with whichever Keras is installed: run.py WEIGHTMAP [--module tf_keras] [--models N]

It runs record.py and replay.py, and asks Keras for second opinions where they differ. Exits 1 unless each model is
predicted correctly or refused. A case depends only on its name, so `--only NAME --keep FOLDER` repeats one.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import record
import replay


def compare(arguments, root):
    record.record(arguments, root)
    cases = list(replay.replay(arguments, root))
    doubts = {result.case for results in cases for result in results or [] if result.outcome == replay.WRONG}
    record.record_second_opinions(arguments, root, doubts)
    settled = [results for results in cases if not results or results[0].case not in doubts]
    arguments.only = sorted(doubts)
    return replay.report(arguments.module, [*settled, *replay.replay(arguments, root)], arguments.verbose)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weightmap", help="the program")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="record there, and not in a temporary folder")
    record.add_options(parser)
    replay.add_options(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if compare(arguments, arguments.keep or Path(scratch)) else 1


if __name__ == "__main__":
    sys.exit(main())
