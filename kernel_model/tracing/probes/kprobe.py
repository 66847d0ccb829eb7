"""Probes that patch an instruction: `p` and `r`."""

from contextlib import ExitStack

from kernel_model.patching.kprobes import Kprobe
from kernel_model.tracing.probes.probe import Probe
from kernel_model.tracing.probes.sites import Sites


class TraceKprobe(Probe):
    kind = "kprobe"

    _kprobe: Kprobe

    @property
    def _default_maxactive(self) -> int:
        return max(10, 2 * self.kernel.cpus.count)

    def on_place(self, sites: Sites, undo: ExitStack) -> None:
        kprobes, symbol = self.kernel.kprobes, self.kernel.machine.address
        address, data, name = sites.addresses[0], self.guest.address, self.event.name
        if self.definition.is_return:
            maxactive = self.definition.maxactive or self._default_maxactive
            handler = symbol("kretprobe_dispatcher")
            self._kprobe = kprobes.register_return(address, handler, data, name, maxactive)
        else:
            self._kprobe = kprobes.register(address, symbol("kprobe_dispatcher"), data, name)
        undo.callback(self._kprobe.unregister)

    def on_arm(self, sites: Sites, undo: ExitStack) -> None:
        self._kprobe.enable()
        undo.callback(self._kprobe.disable)

    def show(self) -> str:
        return self.definition.describe(self._default_maxactive if self.sites else 0)

    def profile(self) -> str:
        """Its line of kprobe_profile."""
        missed = self._kprobe.nmissed if self.sites else 0
        return f"  {self.event.name:<44} {self.guest.nhit:15} {missed:15}\n"
