"""A table-driven decoder for 32- and 64-bit x86.

It finds where an instruction ends, where its fields lie and where control goes next: what is
needed to put a probe on it or to run it at another address. It does not format operands.
"""

from decoder.errors import DecodeError, InvalidError, TruncatedError
from decoder.instruction import MAX_LENGTH, Field, Flow, Instruction
from decoder.x86 import decode, instructions

__all__ = [
    "MAX_LENGTH",
    "DecodeError",
    "Field",
    "Flow",
    "Instruction",
    "InvalidError",
    "TruncatedError",
    "decode",
    "instructions",
]
