"""Choosing the nop for call sites, by running each candidate under fault handling.

Every candidate executes as one instruction. A task could be preempted between the halves of a
two-part nop, and would then resume in the middle of the call that had replaced it.
"""

import errno
from collections.abc import Collection
from contextlib import nullcontext

import unicorn

from kernel_model.errors import KernelError
from kernel_model.machine.machine import Machine

MCOUNT_INSN_SIZE = 5

#: Best first. Each is the first instruction of ftrace_test_NAME, in guest/trace/ftrace_64.S.
CANDIDATES = ("p6nop", "nop5", "jmp")


def _invalid_opcode(address: int, size: int) -> None:
    raise unicorn.UcError(unicorn.UC_ERR_INSN_INVALID)


def choose_nop(machine: Machine, cpu_lacks: Collection[str]) -> bytes:
    """The emulator knows every nop. It is made to fault on those that `cpu_lacks` names."""
    if not set(cpu_lacks) <= set(CANDIDATES[:-1]):
        raise KernelError(errno.EINVAL, f"a CPU can lack only {' and '.join(CANDIDATES[:-1])}")
    for name in CANDIDATES:
        test = machine.address(f"ftrace_test_{name}")
        faulting = machine.watching(range(test, test + 1), _invalid_opcode)
        with faulting if name in cpu_lacks else nullcontext():
            if machine.call(test):
                break
        machine.log.write(f"ftrace: this CPU faults on the {name}")
    return machine.memory.read(test, MCOUNT_INSN_SIZE)
