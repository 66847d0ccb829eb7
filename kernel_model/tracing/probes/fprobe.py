"""Probes on ftrace call sites: `f`, and `t`, which is an fprobe on a tracepoint's stub."""

import errno
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from kernel_model.errors import KernelError
from kernel_model.machine.structs import Struct
from kernel_model.patching.ftrace import FtraceOps
from kernel_model.tracing.probes.admission import tracepoint_taken
from kernel_model.tracing.probes.probe import Probe
from kernel_model.tracing.probes.sites import Sites

if TYPE_CHECKING:
    from kernel_model.kernel import Kernel


class Fprobes:
    """The guest's fprobe_table, and the one ftrace_ops that serves it while it is not empty."""

    def __init__(self, kernel: "Kernel") -> None:
        self._kernel = kernel
        self._machine = kernel.machine
        self._ops: FtraceOps | None = None
        self._users: Counter[int] = Counter()  # by call site

        #: Those that have a tracepoint probe.
        self.tracepoints: set[str] = set()

    def hook(self, fprobe: Struct, functions: Sequence[int], undo: ExitStack) -> None:
        for ip in functions:
            undo.callback(self._unlink, self._link(fprobe, ip))
        undo.callback(self._count, functions, -1)
        self._count(functions, 1)

    def _link(self, fprobe: Struct, ip: int) -> Struct:
        machine, constants = self._machine, self._machine.constants
        key = (ip >> constants["FTRACE_HASH_SHIFT"]) % constants["FTRACE_HASH_SIZE"]
        head = machine.address("fprobe_table") + 8 * key
        first = machine.memory.read_u64(head)
        site = machine.new("fprobe_site", next=first, pprev=head, ip=ip, fp=fprobe)
        if first:
            machine.struct("fprobe_site", first).pprev = site
        machine.memory.write_u64(head, site.address)
        return site

    def _unlink(self, site: Struct) -> None:
        self._machine.memory.write_u64(site.pprev, site.next)
        if site.next:
            self._machine.struct("fprobe_site", site.next).pprev = site.pprev
        self._machine.free(site)

    def _count(self, functions: Sequence[int], change: int) -> None:
        users, before = self._users, len(self._users)
        for ip in functions:
            users[ip] += change
            if not users[ip]:
                del users[ip]
        if users and len(users) != before:
            self._ops = self._ops or self._kernel.ftrace.register("fprobes", "fprobe_handler")
            self._ops.set_sites(users)
        elif not users and self._ops:
            ops, self._ops = self._ops, None
            ops.unregister()


class TraceFprobe(Probe):
    kind = "fprobe"

    def on_arm(self, sites: Sites, undo: ExitStack) -> None:
        kernel = self.kernel
        fprobe = kernel.machine.new("fprobe", tp=self.guest)
        undo.callback(kernel.return_hooks.retire, fprobe.hook, fprobe)
        if self.definition.is_return:
            default = 2 * kernel.cpus.count * len(sites.addresses)
            fprobe.maxactive = self.definition.maxactive or default
            fprobe.hook.handler = kernel.machine.address("fprobe_exit_handler")
        kernel.probe_events.fprobes.hook(fprobe, sites.addresses, undo)


class TraceTprobe(TraceFprobe):
    def on_place(self, sites: Sites, undo: ExitStack) -> None:
        name, taken = self.definition.symbol, self.kernel.probe_events.fprobes.tracepoints
        if name in taken:
            raise tracepoint_taken(self.definition)
        if name not in self.kernel.tracepoints.by_name:
            raise KernelError(errno.ENOENT, f"the tracepoint {name} could not be registered")
        taken.add(name)
        undo.callback(taken.remove, name)

    def on_arm(self, sites: Sites, undo: ExitStack) -> None:
        super().on_arm(sites, undo)
        tracepoint = self.kernel.tracepoints.by_name[self.definition.symbol]
        tracepoint.hold_probestub()
        undo.callback(tracepoint.release_probestub)
