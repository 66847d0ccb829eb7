"""Faults on demand. Each sets up a cause, and leaves the effect to the code that meets it."""

import errno
import os
from typing import TYPE_CHECKING

from kernel_model.errors import KernelError

if TYPE_CHECKING:
    from kernel_model.kernel import Kernel
    from kernel_model.tracing.instance import Instance

#: As harmless as the nop that belongs there, so only ftrace's own check can notice it.
_FOREIGN_NOP = b"\x2e\x66\x66\x66\x90"


class Faults:
    def __init__(self, kernel: "Kernel") -> None:
        self._kernel = kernel
        self._machine = kernel.machine

        #: By path in the tracing directory: an errno, and how many more writes get it.
        self.write_errors: dict[str, tuple[int, int]] = {}

        #: NMIs a second, on each CPU.
        self.nmi_rate = 0

    def _load(self, variable: str) -> int:
        machine = self._machine
        return int.from_bytes(machine.memory.read(machine.address(variable), 4), "little")

    def _store(self, variable: str, value: int) -> None:
        self._machine.memory.write(self._machine.address(variable), value.to_bytes(4, "little"))

    def lose_events(self, instance: "Instance", cpu: int | None) -> None:
        """Send the writer once round the ring, as a burst would, over all that is unread."""
        unread = [b for b in instance.buffer.cpus if cpu in (None, b.cpu) and b.entries]
        if not unread:
            raise KernelError(errno.ENODATA, "there are no unread events to lose")
        for buffer in unread:
            self._kernel.call("ring_buffer_lap", buffer.guest.address)
            buffer.free_read_pages()

    def check_write(self, path: str) -> None:
        """Every write asks this first, from inside its caller's syscall."""
        if path in self.write_errors:
            code, count = self.write_errors.pop(path)
            if count > 1:
                self.write_errors[path] = code, count - 1
            raise KernelError(code, f"{os.strerror(code)}, as sim/faults asked")

    @property
    def return_depth(self) -> int | None:
        """How many returns one task can have hooked at once, if that has been lowered."""
        limit = self._load("ret_stack_limit")
        return limit if limit < self._machine.constants["RET_STACK_DEPTH"] else None

    @return_depth.setter
    def return_depth(self, depth: int | None) -> None:
        normal = self._machine.constants["RET_STACK_DEPTH"]
        self._store("ret_stack_limit", normal if depth is None else min(depth, normal))

    @property
    def failing_fetches(self) -> int:
        """How many more reads by probes and filters will find their page missing."""
        return self._load("nofault_failures")

    @failing_fetches.setter
    def failing_fetches(self, count: int) -> None:
        self._store("nofault_failures", count)

    def set_nmi_rate(self, rate: int) -> None:
        """During a storm, NMIs also arrive between the steps of each write to a call site."""
        self._kernel.call("nmi_storm_set_period", rate and 10**9 // rate)
        self._kernel.ftrace.writer.between_steps = self._interrupt_patching if rate else None
        self.nmi_rate = rate

    def _interrupt_patching(self) -> None:
        before = self._machine.clock
        self._kernel.ftrace.writer.raise_nmi()
        if self._kernel.clock.deterministic:
            self._machine.clock = before

    @property
    def corrupted(self) -> list[str]:
        """The functions whose call sites are."""
        kernel = self._kernel
        sites = (ip for ip, marks in kernel.text.patches.items() if "faults" in marks)
        return [kernel.ftrace.function(ip).name for ip in sites]

    def set_corrupted(self, function: str, corrupted: bool) -> None:
        """Change a call site behind ftrace's back, or put back what ftrace believes is there."""
        kernel = self._kernel
        addresses = [symbol.address for symbol in kernel.symbols.named(function)]
        sites = [kernel.ftrace.sites[ip] for ip in addresses if ip in kernel.ftrace.sites]
        if not sites:
            reason = f"{function[:80]} has no call site: see available_filter_functions"
            raise KernelError(errno.EINVAL, reason)
        for site in sites:
            with kernel.kprobes.lifted(site.ip):
                kernel.text.write(site.ip, _FOREIGN_NOP if corrupted else site.code)
            if corrupted:
                kernel.text.mark(site.ip, "faults", len(_FOREIGN_NOP), "corrupted by sim/faults")
            else:
                kernel.text.unmark(site.ip, "faults")

    @property
    def offline_cpus(self) -> list[int]:
        cpus = self._kernel.cpus
        return sorted(set(range(cpus.count)).difference(cpus.online))

    def clear(self) -> None:
        self.write_errors.clear()
        self.return_depth = None
        self.failing_fetches = 0
        if self.nmi_rate:
            self.set_nmi_rate(0)
        for function in self.corrupted:
            self.set_corrupted(function, False)
        for cpu in self.offline_cpus:
            self._kernel.cpus.set_online(cpu, True)
