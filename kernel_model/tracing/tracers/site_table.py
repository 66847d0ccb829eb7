"""A struct ftrace_hash: what the guest looks up by call site."""

from collections import defaultdict
from collections.abc import Iterable

from kernel_model.machine.machine import Machine
from kernel_model.machine.structs import Struct, chain


def fill_table(machine: Machine, table: Struct, entries: Iterable[Struct]) -> None:
    """Make `table` hold just these, each a struct ftrace_func_entry."""
    shift, size = machine.constants["FTRACE_HASH_SHIFT"], machine.constants["FTRACE_HASH_SIZE"]
    buckets = defaultdict(list)
    for entry in entries:
        buckets[(entry.ip >> shift) % size].append(entry)
    machine.memory.zero(table.address, table.sizeof)
    for key, bucket in buckets.items():
        machine.memory.write_u64(table.buckets + 8 * key, chain(bucket).__index__())


class SiteSet:
    """A table with nothing to say about a site but that it is there."""

    def __init__(self, machine: Machine, sites: Iterable[int]) -> None:
        self._machine = machine
        self._entries = [machine.new("ftrace_func_entry", ip=ip) for ip in sites]
        self.guest = machine.new("ftrace_hash")
        fill_table(machine, self.guest, self._entries)

    def free(self) -> None:
        for allocated in *self._entries, self.guest:
            self._machine.free(allocated)
