"""The walk through an instruction's bytes:

    prefixes  [REX | VEX | EVEX | XOP]  [0f [38 | 3a]]  opcode  ModRM  SIB  displacement  immediates

Only that structure is known here. What each opcode is, and which fields it has, is in maps/.
The walk sees at most MAX_LENGTH bytes, and an IndexError means that it ran off their end.
"""

from collections.abc import Iterator

from decoder.errors import InvalidError, TruncatedError
from decoder.instruction import MAX_LENGTH, Field, Instruction
from decoder.opcode_map import (
    ADDRESS_16,
    ADDRESS_64,
    EVEX,
    LONG_MODE,
    OPERAND_16,
    OPERAND_64,
    PREFIX,
    PREFIX_66,
    PREFIX_F2,
    PREFIX_F3,
    REX_B,
    VEX,
    XOP,
    L,
    W,
    lookup,
    lookup_suffix,
)

Code = bytes | bytearray | memoryview

_LEGACY_PREFIXES = frozenset(b"\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3")
_REX_PREFIXES = frozenset(range(0x40, 0x50))
_VECTOR_PREFIX_LENGTHS = {0xC5: 2, 0xC4: 3, 0x8F: 3, 0x62: 4}
_THREE_BYTE_MAPS = {0x38: 2, 0x3A: 3}

# For each mode: the bytes that are prefixes, and the traits of an instruction that has none.
_MODES = {
    32: (_LEGACY_PREFIXES, 0),
    64: (_LEGACY_PREFIXES | _REX_PREFIXES, LONG_MODE | ADDRESS_64),
}

# Builds a named tuple in half the time that its own constructor takes.
_new = tuple.__new__


def decode(code: Code, bits: int = 64, *, offset: int = 0, address: int = 0) -> Instruction:
    """Decode the instruction at `code[offset:]`, which sits at `address` in memory.

    Raises TruncatedError if the code ends too soon, and InvalidError if it is no instruction.
    """
    if bits not in _MODES:
        raise ValueError(f"bits must be 32 or 64, not {bits!r}")
    if offset < 0:
        raise ValueError(f"offset must not be negative: {offset}")
    window = bytes(code[offset : offset + MAX_LENGTH])
    try:
        return _walk(window, bits, address)
    except IndexError:
        if len(window) < MAX_LENGTH:
            raise TruncatedError("truncated instruction", window, address) from None
        raise InvalidError(f"instruction longer than {MAX_LENGTH} bytes", window, address) from None


def instructions(code: Code, bits: int = 64, *, address: int = 0) -> Iterator[Instruction]:
    """Decode all of `code`, which starts at `address`. Raises at the first bad instruction."""
    offset = 0
    while offset < len(code):
        instruction = decode(code, bits, offset=offset, address=address + offset)
        yield instruction
        offset += instruction.length


def _walk(code: bytes, bits: int, address: int) -> Instruction:
    prefix_bytes, traits = _MODES[bits]
    at = rex = 0
    while code[at] in prefix_bytes:
        at += 1
    prefixes = vex = b""
    if at:
        if code[at - 1] in _REX_PREFIXES:  # anywhere but last, a REX prefix is ignored
            rex = code[at - 1]
        prefixes = code[: at - 1] if rex else code[:at]
        if prefixes:
            traits = _apply_prefixes(prefixes, traits)
        if rex & 8:
            traits = traits & ~OPERAND_16 | OPERAND_64 | W
        if rex & 1:
            traits |= REX_B

    opcode_map, opcode = 0, code[at]
    if opcode == 0x0F:
        opcode_map = _THREE_BYTE_MAPS.get(code[at + 1], 1)
        at += 1 if opcode_map == 1 else 2
        opcode = code[at]
    elif opcode in _VECTOR_PREFIX_LENGTHS and _is_vector_prefix(opcode, code[at + 1], bits):
        if rex or traits & PREFIX or 0xF0 in prefixes:
            raise InvalidError(
                "prefix not allowed before VEX, EVEX or XOP", code[: at + 2], address
            )
        vex = code[at : at + _VECTOR_PREFIX_LENGTHS[opcode]]
        at += len(vex)
        opcode = code[at]
        if vex[0] == 0x62 and (vex[1] & 8 or not vex[2] & 4):
            raise InvalidError("reserved bit in EVEX prefix", code[:at], address)
        opcode_map, traits = _apply_vector_prefix(vex, traits)
    at += 1

    modrm = sib = displacement = immediate = immediate2 = rip_target = branch_target = None
    form = lookup(opcode_map, opcode, traits)
    if isinstance(form, list):
        modrm = code[at]
        at += 1
        form = form[modrm]
    if form is None:
        raise InvalidError(f"undefined opcode in {bits}-bit mode", code[:at], address)
    mnemonic, flow, immediates, relative, moffs, nomod, suffix = form

    size = 0
    if modrm is not None and modrm < 0xC0 and not nomod:
        mod, base = modrm >> 6, modrm & 7
        if traits & ADDRESS_16:
            size = mod or (2 if base == 6 else 0)
        else:
            if base == 4:
                sib = code[at]
                at += 1
                base = sib & 7
            size = 1 if mod == 1 else 4 if mod == 2 or base == 5 else 0
    elif moffs:
        size = 8 if traits & ADDRESS_64 else 2 if traits & ADDRESS_16 else 4
    if size:
        displacement = _field(code, at, size)
        at += size

    if immediates:
        immediate = _field(code, at, immediates[0])
        at += immediates[0]
        if len(immediates) == 2:
            immediate2 = _field(code, at, immediates[1])
            at += immediates[1]
        elif relative:
            width = 16 if bits == 32 and immediates[0] == 2 else bits
            branch_target = (address + at + immediate.value) % (1 << width)
        elif suffix:
            mnemonic = lookup_suffix(code[at - 1]) or ""
            if not mnemonic:
                raise InvalidError("undefined 3DNow! opcode", code[:at], address)

    if displacement and bits == 64 and modrm is not None and modrm & 0xC7 == 5:
        width = 64 if traits & ADDRESS_64 else 32
        rip_target = (address + at + displacement.value) % (1 << width)

    return _new(
        Instruction,
        (
            address, at, code[:at], mnemonic, flow, prefixes, rex, vex, opcode_map, opcode,
            modrm, sib, displacement, immediate, immediate2, rip_target, branch_target,
        ),
    )  # fmt: skip


def _field(code: bytes, at: int, size: int) -> Field:
    if at + size > len(code):
        raise IndexError
    return _new(Field, (at, size, int.from_bytes(code[at : at + size], "little", signed=True)))


def _apply_prefixes(prefixes: bytes, traits: int) -> int:
    """The prefix that selects among opcodes is the last f2 or f3 or, failing those, 66."""
    f2, f3 = prefixes.rfind(0xF2), prefixes.rfind(0xF3)
    if f2 != f3:
        traits |= PREFIX_F2 if f2 > f3 else PREFIX_F3
    if 0x66 in prefixes:
        traits |= OPERAND_16 if traits & PREFIX else OPERAND_16 | PREFIX_66
    if 0x67 in prefixes:
        traits ^= ADDRESS_64 if traits & LONG_MODE else ADDRESS_16
    return traits


def _is_vector_prefix(first: int, second: int, bits: int) -> bool:
    """These bytes are also pop, les, lds and bound; the prefixes use ModRM values they cannot."""
    if first == 0x8F:
        return second & 0x1F >= 8
    return bits == 64 or second >= 0xC0


def _apply_vector_prefix(vex: bytes, traits: int) -> tuple[int, int]:
    """Return the opcode map that a VEX, EVEX or XOP prefix names, and the traits that it gives."""
    if vex[0] == 0xC5:
        return 1, traits | VEX | vex[1] & (L | PREFIX)
    if vex[2] & 0x80:
        traits |= W | OPERAND_64 if traits & LONG_MODE else W
    if vex[0] == 0x62:
        return vex[1] & 7, traits | EVEX | vex[2] & PREFIX | (L if vex[3] & 0x60 else 0)
    return vex[1] & 0x1F, traits | (VEX if vex[0] == 0xC4 else XOP) | vex[2] & (L | PREFIX)
