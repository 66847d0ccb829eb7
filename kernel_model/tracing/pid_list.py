"""Pid filters. The lists live in the guest, which adds children to them as tasks fork."""

import errno
import re
from collections.abc import Iterable

from kernel_model.errors import KernelError
from kernel_model.machine.machine import Machine
from kernel_model.machine.structs import Struct


class PidList:
    """One of the two bitmaps of a struct pid_filter."""

    def __init__(self, machine: Machine, pid_filter: Struct, member: str) -> None:
        self._machine = machine
        self._pointer = pid_filter.address + pid_filter.offsets[member]
        self._limit = machine.constants["PID_MAX_LIMIT"]

    @property
    def _bitmap(self) -> int:
        return self._machine.memory.read_u64(self._pointer)

    @property
    def is_active(self) -> bool:
        return bool(self._bitmap)

    def pids(self) -> list[int]:
        bitmap = self._machine.memory.read(self._bitmap, self._limit // 8) if self._bitmap else b""
        return [
            8 * found.start() + bit
            for found in re.finditer(b"[^\0]", bitmap)
            for bit in range(8)
            if found[0][0] >> bit & 1
        ]

    def add(self, pids: Iterable[int]) -> None:
        memory, pids = self._machine.memory, list(pids)
        if any(pid >= self._limit for pid in pids):
            raise KernelError(errno.EINVAL, f"a pid must be below {self._limit}")
        if pids and not self._bitmap:
            memory.write_u64(self._pointer, self._machine.vmalloc.alloc(self._limit // 8))
        for pid in pids:
            data, offset = memory.locate(self._bitmap + pid // 8)
            data[offset] |= 1 << pid % 8

    def clear(self) -> None:
        if self._bitmap:
            self._machine.vmalloc.free(self._bitmap)
            self._machine.memory.write_u64(self._pointer, 0)
