"""`make bench`: the steps of steps.sh on the simulator and on Linux 6.12 in QEMU, side by side."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks import scale

ROOT = Path(__file__).resolve().parent.parent
SIMULATOR = [sys.executable, "-m", "tracefs", "run", "--strict", "--"]
LINUX = [sys.executable, str(ROOT / "tools" / "real-linux"), "--"]
STEPS = ["tracers", "kprobe", "hundred_probes", "record_and_report"]


class Measure(NamedTuple):
    title: str
    unit: str
    scale: float
    target: str
    is_rate: bool = False


MEASURES = {
    "launch": Measure("Launch to first probe line, and exit", "s", 1, "12x"),
    "function": Measure("Function tracer, 1-byte read and write loop", "M/s", 1e6, "4x", True),
    "function_graph": Measure("function_graph, same loop", "M/s", 1e6, "4x", True),
    "kprobe": Measure("Kprobe on vfs_read, four arguments, same loop", "M/s", 1e6, "4x", True),
    "kprobe_dd": Measure("The same kprobe, with a real dd on both sides", "k/s", 1e3, "-", True),
    "cat": Measure("`cat trace` of a full buffer", "k lines/s", 1e3, "12x", True),
    "hundred_probes": Measure("Define, enable, disable and remove 100 kprobes", "s", 1, "10x"),
    "trace_cmd": Measure("trace-cmd record and report of `ls`", "s", 1, "4x"),
    "memory": Measure("Peak memory", "MiB", 1, "under 100 MiB"),
}


def run_steps(side: list[str], steps: list[str]) -> dict[str, float]:
    """What the steps report, how long it all took, and the largest process's peak memory."""
    command = [*side, "bash", str(ROOT / "benchmarks" / "steps.sh"), *steps]
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        figures = {name: float(value) for name, value in map(str.split, process.stdout or ())}
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return {**figures, "launch": time.monotonic() - start, "memory": usage.ru_maxrss / 1024}


def measure(side: list[str]) -> dict[str, float]:
    return {**run_steps(side, STEPS), "launch": run_steps(side, ["first_probe"])["launch"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="report the median of this many")
    runs = parser.parse_args().runs
    subprocess.run([*LINUX, "true"], check=True)  # the first use fetches QEMU and the kernel

    ours, theirs = [], []
    for run in range(runs):
        print(f"run {run + 1} of {runs}", file=sys.stderr)
        ours.append(measure(SIMULATOR))
        theirs.append(measure(LINUX))

    print("| Measure | Linux in QEMU | Simulator | Better by | Target |\n|---|---|---|---|---|")
    for key, (title, unit, divisor, target, is_rate) in MEASURES.items():
        linux, here = (statistics.median(r[key] for r in side) / divisor for side in (theirs, ours))
        ratio = here / linux if is_rate else linux / here
        figures = " | ".join(f"{float(f'{value:.3g}'):g} {unit}" for value in (linux, here))
        ratios = [
            (a[key] / b[key]) ** (1 if is_rate else -1) for a, b in zip(ours, theirs, strict=True)
        ]
        spread = f"{min(ratios):.2g} to {max(ratios):.2g}"
        print(f"| {title} | {figures} | {ratio:.2g}x ({spread}) | {target} |")
    print()
    scale.main()


if __name__ == "__main__":
    main()
