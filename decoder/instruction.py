"""What the decoder returns."""

from enum import Enum
from typing import NamedTuple

MAX_LENGTH = 15


class Flow(Enum):
    """Where control goes after an instruction."""

    NEXT = "next"
    JUMP = "jump"
    BRANCH = "branch"  # conditional: jcc, loop, jrcxz, xbegin
    CALL = "call"
    INDIRECT_JUMP = "indirect-jump"
    INDIRECT_CALL = "indirect-call"
    RETURN = "return"
    FAR = "far"  # changes segment, privilege or mode: far call, jmp and ret, iret, syscall...
    TRAP = "trap"  # int3, int, int1, into, ud0, ud1, ud2, hlt


class Field(NamedTuple):
    """A signed little-endian number, `offset` bytes into its instruction."""

    offset: int
    size: int
    value: int


class Instruction(NamedTuple):
    """One instruction. The fields from `prefixes` to `immediate2` are in encoding order."""

    address: int
    length: int
    raw: bytes
    mnemonic: str
    flow: Flow
    prefixes: bytes  # everything before the REX prefix, VEX prefix or opcode
    rex: int  # 0 if there is none
    vex: bytes  # the whole VEX, EVEX or XOP prefix
    opcode_map: int  # 0: one-byte, 1: 0f, 2: 0f 38, 3: 0f 3a, 5 and 6: EVEX, 8 to 10: XOP
    opcode: int
    modrm: int | None
    sib: int | None
    displacement: Field | None  # as encoded: an EVEX disp8 is not scaled
    immediate: Field | None  # also the distance of a relative branch
    immediate2: Field | None  # enter, extrq, insertq, and the selector of a far pointer
    rip_target: int | None
    branch_target: int | None

    @property
    def rip_relative(self) -> bool:
        """Whether the memory operand is addressed from the end of the instruction."""
        return self.rip_target is not None
