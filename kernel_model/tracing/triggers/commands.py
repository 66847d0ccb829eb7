"""The triggers other than `hist`."""

import errno
from contextlib import ExitStack
from typing import TYPE_CHECKING

from kernel_model.errors import KernelError
from kernel_model.tracing.triggers.trigger import Trigger

if TYPE_CHECKING:
    from kernel_model.tracing.event_file import EventFile
    from kernel_model.tracing.instance import Instance


def hold_snapshot(instance: "Instance", held: ExitStack) -> None:
    def release() -> None:
        instance.snapshot_users -= 1

    instance.allocate_snapshot()
    instance.snapshot_users += 1
    held.callback(release)


def hold_target(file: "EventFile", held: ExitStack) -> None:
    """An event that a command switches is in soft mode, and neither it nor its module can go."""

    def release() -> None:
        file.event.references -= 1
        file.release_soft()

    file.hold_soft()
    file.event.references += 1
    held.callback(release)


class TraceOnOff(Trigger):
    identity = "tracing_on"

    def __init__(self, file: "EventFile", name: str) -> None:
        super().__init__(file, name)
        self._on = name == "traceon"
        self.is_post = not self._on

    def fire(self, record: int, size: int) -> bool:
        was_on, self.instance.tracing_on = self.instance.tracing_on, self._on
        return was_on != self._on


class Snapshot(Trigger):
    identity = "snapshot"

    def acquire(self, held: ExitStack) -> None:
        hold_snapshot(self.instance, held)

    def fire(self, record: int, size: int) -> bool:
        self.instance.take_snapshot()
        return True


class Stacktrace(Trigger):
    identity = "stacktrace"
    is_post = True

    def fire(self, record: int, size: int) -> bool:
        self.instance.kernel.machine.call("__trace_stack", self.instance.guest.address)
        return True


class TargetedTrigger(Trigger):
    """One that switches something of another event on or off. It holds that event in soft mode."""

    is_early = True

    def __init__(self, file: "EventFile", name: str, system: str, event: str) -> None:
        super().__init__(file, f"{name}:{system}:{event}")
        target = file.instance.kernel.events.find(system, event)
        if target is None or not target.can_enable:
            raise KernelError(errno.EINVAL, f"{system}:{event} is not in available_events")
        self._on = name.startswith("enable")
        self._target = file.instance.event_file(target)
        self.identity = name.partition("_")[2], self._target

    def acquire(self, held: ExitStack) -> None:
        hold_target(self._target, held)


class EnableEvent(TargetedTrigger):
    def fire(self, record: int, size: int) -> bool:
        if self._target.enabled == self._on:
            return False
        self._target.set_enabled(self._on)
        return True


class EnableHist(TargetedTrigger):
    is_truncated = True

    def fire(self, record: int, size: int) -> bool:
        for trigger in self._target.triggers.hists:
            trigger.set_paused(not self._on)
        return True
