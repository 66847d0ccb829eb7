"""Whether a new probe may take its name, or join the probes that already have it."""

import errno
from collections.abc import Container, Hashable

from kernel_model.errors import KernelError
from kernel_model.tracing.probes.arguments import FIRST_ARGUMENT
from kernel_model.tracing.probes.definition import Definition, Kind
from kernel_model.tracing.probes.errors import Problem
from kernel_model.tracing.probes.target import Target


def check_name(
    new: Definition, first: Definition | None, identities: Container[Hashable], target: Target
) -> None:
    """`first` and `identities` are of the probes, if any, that have the name `new` wants.

    A classic probe is always admitted in place of a classic probe.
    """
    if first is None:
        if target.has_event(new.group, new.event):
            raise new.command.error(Problem.EVENT_EXIST)
        return
    if new.kind is Kind.EPROBE or new.kind.origin != first.kind.origin:
        raise new.command.error(Problem.EVENT_EXIST)
    if new.classic != first.classic:
        detail = "a classic probe cannot share an event with one of Linux's"
        raise new.command.error(Problem.DIFF_PROBE_TYPE, detail=detail)
    if new.classic:
        return
    if (new.kind, new.is_return) != (first.kind, first.is_return):
        raise new.command.error(Problem.DIFF_PROBE_TYPE)
    if (index := _first_difference(new, first)) is not None:
        detail = "the probes of one event share one record format"
        raise new.command.at(FIRST_ARGUMENT + index).error(Problem.DIFF_ARG_TYPE, detail=detail)
    if new.identity in identities:
        raise new.command.error(Problem.SAME_PROBE)


def _first_difference(new: Definition, old: Definition) -> int | None:
    if len(new.arguments) != len(old.arguments):
        return min(len(new.arguments), len(old.arguments))
    for index, (a, b) in enumerate(zip(new.arguments, old.arguments, strict=True)):
        if (a.name, a.type, a.length) != (b.name, b.type, b.length):
            return index
    return None


def tracepoint_taken(new: Definition) -> KernelError:
    return KernelError(errno.EEXIST, f"Linux 6.12 allows one probe on the tracepoint {new.symbol}")
