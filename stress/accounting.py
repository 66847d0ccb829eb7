"""On every CPU, events written = read + still buffered + reported lost, exactly.

The left side is known from the workload, and the right is counted from what readers were given.
"""

import os
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from stress.common import check, check_log, mounted

CPUS = 4


def _read_until(pipe: Path, end: float, seed: float) -> tuple[int, int]:
    """Read erratically. Return how many events were read, and how many reported lost."""
    rng, events, lost, text = random.Random(seed), 0, 0, b""
    descriptor = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    drained = False  # after a short read, the open file holds nothing that it took from the buffer
    while time.monotonic() < end or not drained:
        size = rng.choice([7, 900, 65536])
        try:
            data = os.read(descriptor, size)
        except BlockingIOError:
            data = b""
        drained = len(data) < size
        lines, _, text = (text + data).rpartition(b"\n")
        events += lines.count(b"sys_close(")
        lost += sum(map(int, re.findall(rb"LOST (\d+) EVENTS", lines)))
        time.sleep(rng.choice([0, 0, 0.01]))
    os.close(descriptor)
    return events, lost


def _round(seconds: float, rng: random.Random) -> int:
    bursts, burst = int(seconds * 50), rng.randint(300, 900)
    workload = (
        "workload 1\ntask closer cpu=each {\n"
        f"repeat {bursts} {{\nrepeat {burst} {{\nclose(9)\n}}\nsleep 5ms\n}}\nexit_group(0)\n}}\n"
    )
    with mounted("--cpus", str(CPUS), "--workload", "none") as (root, _):
        (root / "buffer_size_kb").write_text("16")
        (root / "events/syscalls/sys_enter_close/filter").write_text('comm == "closer"')
        (root / "events/syscalls/sys_enter_close/enable").write_text("1")
        (root / "sim/workload").write_text(workload)
        cpus, end = sorted((root / "per_cpu").iterdir()), time.monotonic() + seconds / 8
        with ThreadPoolExecutor(CPUS) as pool:
            jobs = [pool.submit(_read_until, cpu / "trace_pipe", end, rng.random()) for cpu in cpus]
        (root / "sim/step").write_text(f"{seconds}s")  # the workload surely ends
        for cpu, job in zip(cpus, jobs, strict=True):
            read, lost = job.result()
            buffered = (cpu / "trace").read_text().count("sys_close(")
            with open(os.open(cpu / "trace_pipe", os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as pipe:
                lost += sum(map(int, re.findall(rb"LOST (\d+) EVENTS", pipe.read(4096) or b"")))
            check(read and lost and buffered, f"{cpu.name}: the run did not exercise all three")
            check(
                read + buffered + lost == bursts * burst,
                f"{cpu.name}: {bursts * burst} written, but {read} + {buffered} + {lost}",
            )
        check_log(root)
    return CPUS * bursts * burst


def run(seconds: float, rng: random.Random) -> str:
    total = sum(_round(max(2, round(seconds / 30)), rng) for _ in range(3))
    return f"{total} events on {CPUS} CPUs, each one read, buffered or reported lost"
