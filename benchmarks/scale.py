"""Whether time and memory grow faster than the work: each case at one size, and at ten times it."""

import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from tracefs import Simulator


def probes(count: int) -> None:
    with Simulator(workload="none", deterministic=True) as sim:
        names = sim.read("available_filter_functions").split()
        functions = [name for name in names if names.count(name) == 1]
        for number in range(count):
            sim.append("kprobe_events", f"p:p{number} {functions[number % len(functions)]} %di")
        sim.write("events/kprobes/enable", 1)
        sim.write("events/kprobes/enable", 0)
        for number in range(count):
            sim.append("kprobe_events", f"-:p{number}")


def _run_tasks(tasks: int, cpus: int) -> None:
    body = "{\nforever {\ngetpid()\nsleep 1ms\n}\n}\n"
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("workload 1\n" + "".join(f"task t{n} {body}" for n in range(tasks)))
        file.flush()
        with Simulator(workload=file.name, cpus=cpus, deterministic=True) as sim:
            sim.write("events/sched/enable", 1)
            sim.step("100ms")
            sim.read("trace")


def cpus(count: int) -> None:
    _run_tasks(tasks=count, cpus=count)


def tasks(count: int) -> None:
    _run_tasks(tasks=count, cpus=2)


def buffer(megabytes: int) -> None:
    """Fill it, and read `trace` through a mount."""
    with Simulator(workload="read-write-loop", cpus=1, deterministic=True) as sim:
        sim.write("buffer_size_kb", megabytes << 10)
        sim.write("current_tracer", "function")
        while "\noverrun: 0\n" in sim.read("per_cpu/cpu0/stats"):
            sim.step("5ms")
        with open(sim.mount() / "trace", "rb", buffering=0) as trace:
            while trace.read(1 << 17):
                pass


CASES: list[tuple[str, Callable[[int], None], int]] = [
    ("Probes, defined, enabled and removed", probes, 1000),
    ("CPUs, a task on each", cpus, 6),
    ("Tasks", tasks, 100),
    ("MB of buffer, filled and read", buffer, 10),
]


def _measure(case: Callable[[int], None], size: int) -> tuple[float, float]:
    start = time.process_time()
    case(size)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    print("| Case | Sizes | CPU time | Peak memory |\n|---|---|---|---|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for title, case, size in CASES:
            large = 64 if case is cpus else 10 * size
            (time1, memory1), (time2, memory2) = pool.map(_measure, [case] * 2, [size, large])
            print(
                f"| {title} | {size:,} and {large:,} | {time1:.2f} and {time2:.2f} s "
                f"| {memory1:.0f} and {memory2:.0f} MiB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
