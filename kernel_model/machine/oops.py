"""The report of a fault in the guest."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from unicorn import x86_const

from kernel_model.machine.structs import Struct

if TYPE_CHECKING:
    from kernel_model.machine.machine import Machine

_REGISTER_ROWS = ("RAX RBX RCX", "RDX RSI RDI", "RBP RSP R8")
_MAX_FRAMES = 32


class GuestFault(BaseException):
    """The guest cannot go on from where it is.

    Like KeyboardInterrupt, this passes through whatever call-outs are in progress: the guest code
    that made them is being abandoned too. The outermost `Machine.call` always catches it.
    """


def _call_trace(machine: "Machine", bp: int) -> Iterator[int]:
    registers = machine.struct_type("pt_regs")
    for _ in range(_MAX_FRAMES):
        if not (machine.memory.region(bp) and machine.memory.region(bp + registers.sizeof)):
            return
        if bp & 1:
            regs = registers(machine.memory, bp - 1)
            yield regs.ip
            bp = regs.bp
        else:
            yield machine.memory.read_u64(bp + 8)
            bp = machine.memory.read_u64(bp)


def describe_oops(machine: "Machine", cause: str, cpu: Struct, task: Struct) -> str:
    def register(name: str) -> int:
        return int(machine.emulator.reg_read(getattr(x86_const, f"UC_X86_REG_{name}")))

    return "\n".join(
        [
            f"Oops: {cause} [#{machine.oopses}]",
            f"CPU: {cpu.id} PID: {task.pid} Comm: {task.comm}",
            f"RIP: {machine.symbols.describe(register('RIP'))}",
            *(" ".join(f"{r}: {register(r):016x}" for r in row.split()) for row in _REGISTER_ROWS),
            "Call Trace:",
            *(f" {machine.symbols.describe(ip)}" for ip in _call_trace(machine, register("RBP"))),
        ]
    )
