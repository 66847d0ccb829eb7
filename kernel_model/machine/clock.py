"""Model time, and what moves it.

Normally it follows the host's clock: whoever enters the kernel first runs the machine up to the
present, and a thread does so now and then in case nobody does. A deterministic clock moves only
when it is stepped.
"""

import threading
import time
import traceback

from kernel_model.machine.machine import Machine

#: How long a quiet machine is left alone, in seconds. This bounds a blocked reader's delay.
IDLE_PERIOD = 0.02

#: How much model work one turn may do, in ns. If the emulator falls behind, the rest is skipped.
ENTRY_BUDGET = 300_000
THREAD_BUDGET = 1_000_000

#: A guest that has not stopped in this many seconds of CPU time is taken to be stuck.
WATCHDOG_SECONDS = 2.0


class Clock:
    def __init__(self, machine: Machine, lock: threading.Condition, deterministic: bool) -> None:
        self._machine = machine
        self._lock = lock
        self.deterministic = deterministic
        self._epoch = time.monotonic_ns() - machine.clock
        self._vm_run = machine.address("vm_run")
        self._next_event = machine.address("vm_next_event")
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def catch_up(self, budget: int = ENTRY_BUDGET) -> bool:
        """Run the machine up to the present. Return False if that was more work than `budget`."""
        machine = self._machine
        if self.deterministic:
            return True
        now = time.monotonic_ns() - self._epoch
        kept_up = now < machine.memory.read_u64(self._next_event) or bool(
            machine.call(self._vm_run, now, budget) & 0xFF
        )
        if now > machine.clock:
            machine.clock = now
        elif machine.clock - now > ENTRY_BUDGET:  # modelled costs, or a step, ran ahead
            self._epoch -= machine.clock - now
        return kept_up or machine.panicked

    def step(self, nanoseconds: int) -> None:
        """Run exactly this much model time, however long that takes. Others get turns meanwhile."""
        machine = self._machine
        deadline = machine.clock + nanoseconds
        while not (machine.call(self._vm_run, deadline, THREAD_BUDGET) & 0xFF or machine.panicked):
            if self._stopping.is_set():
                return
            self._lock.notify_all()
            self._lock.wait(0)

    def start(self) -> None:
        jobs = [self._watch] if self.deterministic else [self._watch, self._keep_time]
        for job in jobs:
            self._threads.append(threading.Thread(target=job, name=job.__name__, daemon=True))
            self._threads[-1].start()

    def stop(self) -> None:
        self._stopping.set()
        while self._threads:
            self._threads.pop().join()

    def _keep_time(self) -> None:
        kept_up = True
        while not self._stopping.wait(IDLE_PERIOD if kept_up else 0.0002):
            with self._lock:
                try:
                    kept_up = self.catch_up(THREAD_BUDGET)
                except Exception:
                    self._machine.log.write(f"BUG: the clock failed\n{traceback.format_exc()}")
                self._lock.notify_all()

    def _watch(self) -> None:
        seen, since = 0, 0.0
        while not self._stopping.wait(WATCHDOG_SECONDS / 4):
            transitions = self._machine.transitions
            if transitions != seen or transitions % 2 == 0:
                seen, since = transitions, time.process_time()
            elif time.process_time() - since > WATCHDOG_SECONDS:
                self._machine.stop("soft lockup: the CPU is stuck in a loop")
