"""What this machine is, and the least time in which it could run a workload."""

import os
import platform
import subprocess
from pathlib import Path
from typing import Any


def instruction_set() -> str:
    """The widest that matters to the contenders."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    known = {"avx512_vnni": "AVX-512 with VNNI", "avx512f": "AVX-512", "avx_vnni": "AVX2 with VNNI", "avx2": "AVX2"}
    return next((name for flag, name in known.items() if flag in flags), platform.machine())


def describe() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
    cores = len(os.sched_getaffinity(0))
    return f"{cpu}, {cores} cores, {instruction_set()}, {platform.system()} {platform.release().partition('-')[0]}"


def build_peak_program(folder: Path) -> Path:
    program = folder / "peak"
    flags = ["-std=c++20", "-O3", "-march=native", "-ffp-contract=fast", "-pthread"]
    subprocess.run(
        [os.environ.get("CXX", "c++"), *flags, Path(__file__).with_name("peak.cpp"), "-o", program], check=True
    )
    return program


def roofline_of(work: dict[str, Any], peak_program: Path, threads: int) -> dict[str, float]:
    """Each product takes at least as long as its arithmetic, and at least as long as reading its weights."""
    printed = subprocess.check_output([peak_program, str(threads), str(work["weight_bytes"])], text=True)
    flops, bandwidth = map(float, printed.split())
    return {
        "gflop": sum(operations for operations, _ in work["products"]) / 1e9,
        "peak_gflops": flops / 1e9,
        "peak_gb_per_second": bandwidth / 1e9,
        "roofline_ms": 1000 * sum(max(operations / flops, size / bandwidth) for operations, size in work["products"]),
    }
