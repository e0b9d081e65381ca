"""The command line."""

import argparse
import json
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from peer_benchmark import chart, machine
from peer_benchmark.catalog import CONTENDERS, MEASURES, THREADS, WORKLOADS
from peer_benchmark.environment import REPOSITORY, Environment, WorkerError, say
from peer_benchmark.models import ModelStore
from peer_benchmark.results import Results
from peer_benchmark.sampling import Plan, Sampler, samples_of
from peer_benchmark.tables import Tables

PAGING_MODES = ("lazy", "background", "prefault", "lock", "read")


def some_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := [name for name in text.split(",") if name not in choices]:
            raise argparse.ArgumentTypeError(f"unknown: {', '.join(unknown)}; choose from {', '.join(choices)}")
        return text.split(",")

    return parse


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def counts(text: str) -> list[int]:
    return sorted({count(word) for word in text.split(",")})


def absolute(text: str) -> Path:
    return Path(text).absolute()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Measures weightmap beside its peers, and writes peers.json, peers.md and peers.svg. The first run "
        "builds the workloads, installs the peers and converts their models, which takes 20 GB of disk, and 11 GB of "
        "memory for tf2onnx. Linux only.",
        epilog="Measures: " + "; ".join(f"{name}: {meaning}" for name, meaning in MEASURES.items()) + ".",
    )
    add = parser.add_argument
    for flag, names in (
        ("--workloads", [workload.name for workload in WORKLOADS]),
        ("--contenders", [contender.name for contender in CONTENDERS]),
        ("--measures", list(MEASURES)),
    ):
        add(flag, type=some_of(names), default=names, metavar="NAME,...", help="default: " + ", ".join(names))
    add("--threads", type=counts, default=list(THREADS), metavar="N,...", help="default: 1,2")
    add("--rounds", type=count, default=5, metavar="N", help="warm samples of each; the slower kinds get fewer (5)")
    add(
        "--reconvert", action="store_true", help="time the peers' conversions again; otherwise the kept times are shown"
    )
    add("--details", action="store_true", help="also write every contender's figures, to peers-details.md")
    add("--avx2", action="store_true", help="use no wider instructions, and leave out the peers that cannot be told so")
    add("--warm-paging", choices=PAGING_MODES, default="lazy", help="weightmap's mode when warm (lazy)")
    add("--cold-paging", choices=PAGING_MODES, default="background", help="and when cold (background)")
    for flag, meaning in (
        ("--work", "for all that is kept between runs (build-peers in the repository)"),
        ("--workload-folder", "holds the workloads, or gets those that are missing (WORK/workloads)"),
        ("--environment", "a Python environment that has the peers, or gets them (WORK/environment)"),
        ("--weightmap", "holds a built Python package; otherwise this checkout is installed"),
        ("--output", "for the results (WORK/results)"),
    ):
        add(flag, type=absolute, metavar="FOLDER", help=meaning)
    add("--report", type=absolute, metavar="JSON", help="measure nothing; write the tables and chart of an earlier run")
    parser.set_defaults(work=REPOSITORY / "build-peers")
    return parser.parse_args()


def measure(arguments: argparse.Namespace) -> Results:
    contenders = [contender for contender in CONTENDERS if contender.name in arguments.contenders]
    if arguments.avx2 and machine.instruction_set() != "AVX2":
        contenders = [each for each in contenders if not each.name.startswith(("litert", "onnxruntime", "keras"))]
    plan = Plan(
        [workload for workload in WORKLOADS if workload.name in arguments.workloads],
        contenders,
        arguments.measures,
        arguments.threads,
        arguments.rounds,
    )
    work: Path = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    environment = Environment(arguments.environment or work / "environment")
    versions = environment.install_peers()
    if arguments.avx2:
        environment.hold_to_avx2()
    if arguments.weightmap:
        environment.use_weightmap_in(arguments.weightmap)
    elif not all(contender.is_peer for contender in plan.contenders):
        environment.install_weightmap(work / "wheel")
    store = ModelStore(environment, versions, arguments.workload_folder or work / "workloads", work / "models")
    store.build_missing(plan.workloads)
    if arguments.reconvert:
        store.forget_conversion_times(plan.workloads)

    paging = {"warm": arguments.warm_paging, "cold": arguments.cold_paging}
    results = Results(machine.describe() + (", held to AVX2" if arguments.avx2 else ""), versions, paging)
    sampler = Sampler(environment, store, results)
    sampler.convert(plan)
    if "steady" in plan.measures:
        sampler.measure_rooflines(plan, work)
    start = time.monotonic()
    for round_number in range(plan.rounds):
        samples = list(samples_of(plan, round_number))
        say(f"Round {round_number + 1} of {plan.rounds}: {len(samples)} samples, at {time.monotonic() - start:.0f} s")
        for sample in samples:
            sampler.take(sample)
    return results


def write(results: Results, folder: Path, details: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "peers.json").write_text(json.dumps(results.to_json(), indent=1) + "\n")
    tables = Tables(results)
    (folder / "peers.md").write_text(tables.markdown())
    if details:
        (folder / "peers-details.md").write_text(tables.details())
    (folder / "peers.svg").unlink(missing_ok=True)
    if picture := chart.svg(results):
        (folder / "peers.svg").write_text(picture)
    print(tables.summary(), end="")
    say(f"Wrote the results to {folder}")


def main() -> int:
    arguments = parse_arguments()
    try:
        results = Results(**json.loads(arguments.report.read_text())) if arguments.report else measure(arguments)
        write(results, arguments.output or arguments.work / "results", arguments.details)
    except (OSError, subprocess.CalledProcessError, WorkerError) as error:
        say(f"peers: {error}")
        return 1
    return 1 if any("failure" in sample for sample in results.samples) else 0
