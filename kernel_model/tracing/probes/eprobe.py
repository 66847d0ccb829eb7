"""Probes on the records of another event: `e`."""

from contextlib import ExitStack

from kernel_model.tracing.event_file import EventFile
from kernel_model.tracing.events import TraceEvent
from kernel_model.tracing.probes.probe import Probe
from kernel_model.tracing.probes.sites import Sites
from kernel_model.tracing.triggers.trigger import Trigger


class _ProbeTrigger(Trigger):
    """A trigger whose action stays in the guest."""

    is_post = True

    def __init__(self, file: EventFile, probe: Probe) -> None:
        super().__init__(file, "eprobe")
        self.identity = self
        self.condition = probe.definition.filter
        self._probe = probe

    def describe(self) -> str:
        """As on Linux, the `trigger` file does not show it."""
        return ""

    def acquire(self, held: ExitStack) -> None:
        handler = self.instance.kernel.machine.address("eprobe_trigger_func")
        self.guest.set(func=handler, data=self._probe.guest)


class TraceEprobe(Probe):
    kind = "eprobe"

    _attached: TraceEvent

    def on_place(self, sites: Sites, undo: ExitStack) -> None:
        attached = self.kernel.events.find(*self.definition.attached)
        assert attached is not None
        self._attached, self.source_fields = attached, attached.fields
        self._hold(1)
        undo.callback(self._hold, -1)

    def _hold(self, count: int) -> None:
        self._attached.references += count

    def on_arm(self, sites: Sites, undo: ExitStack) -> None:
        file = self.kernel.top.event_file(self._attached)
        trigger = _ProbeTrigger(file, self)
        file.triggers.add(trigger)
        undo.callback(file.triggers.remove, trigger)
