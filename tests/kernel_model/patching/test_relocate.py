"""Each kind of instruction, run in place and out of line, from the same registers and flags."""

import pytest
import unicorn
from unicorn import x86_const as x86

import decoder
from kernel_model.errors import KernelError
from kernel_model.patching.assembler import assemble
from kernel_model.patching.relocate import MAX_RELOCATED_SIZE, run_out_of_line

REGISTERS = [getattr(x86, f"UC_X86_REG_{r}") for r in ("RAX", "RCX", "RSP", "RIP", "EFLAGS")]
SLOT, TARGET, DATA, STACK = 0x8000, 0x40, 0x1000, 0x2000


def outcome(base, code, start, rcx, flags):
    """Run until one of the `hlt`s that fill the memory."""
    cpu = unicorn.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64)
    cpu.ctl_set_tlb_mode(unicorn.UC_TLB_VIRTUAL)
    cpu.mem_map(base, 0x10000)
    cpu.mem_write(base, b"\xf4" * 0x10000)
    cpu.mem_write(base + DATA, (base + TARGET).to_bytes(8, "little"))
    cpu.mem_write(base + STACK, (0x247).to_bytes(8, "little"))
    for offset, data in code.items():
        cpu.mem_write(base + offset, data)
    values = base + TARGET, rcx, base + STACK, 0, flags
    for register, value in zip(REGISTERS, values, strict=True):
        cpu.reg_write(register, value)
    cpu.emu_start(base + start, 0)
    memory = cpu.mem_read(base + DATA, 8) + cpu.mem_read(base + STACK - 8, 8)
    return [cpu.reg_read(register) for register in REGISTERS], memory


@pytest.mark.parametrize("base", [0xFFFFFFFF81000000, 0xFFFFFFFE00000000], ids=["near", "far"])
@pytest.mark.parametrize(
    "source",
    [
        *(f"{jump} {{target}}" for jump in ("jmp", "call", "je", "jne", "jc", "loop", "jrcxz")),
        "je {data}",
        "call rax",
        "jmp rax",
        "call qword ptr [rip + 0xffa]",
        "mov rcx, [rip + 0xff9]",
        "add dword ptr [rip + 0xff6], 0x12345",
        "lea rax, [rip + 0x10]",
        "adc rax, rcx",
        "pushfq",
        "popfq",
        "cli",
        "sti",
    ],
)
def test_same_effect_out_of_line(base, source):
    raw = assemble([source.format(target=hex(TARGET), data=hex(DATA + 16))])
    slot = run_out_of_line([decoder.decode(raw, address=base)], base + SLOT)
    assert len(slot) <= MAX_RELOCATED_SIZE + 5
    for rcx, flags in (0, 0x2), (1, 0x243), (2, 0x8C3):
        in_place = outcome(base, {0: raw}, 0, rcx, flags)
        assert outcome(base, {0: b"\xcc" * len(raw), SLOT: slot}, SLOT, rcx, flags) == in_place


def test_a_call_through_the_stack_pointer_is_refused():
    with pytest.raises(KernelError, match="rsp"):
        run_out_of_line([decoder.decode(assemble(["call qword ptr [rsp + 8]"]))], SLOT)
