"""The map format, and every cell of every map against objdump."""

import re
import shutil
from itertools import product

import pytest

from decoder import DecodeError, Flow, decode
from decoder.opcode_map import MAP_NAMES, load, parse_line
from decoder.references import objdump
from decoder.selftest import compare


def test_a_line_pairs_cases_with_mnemonics():
    rows = list(parse_line("70-71,7f rel8 : jo jno jg -> branch"))
    assert [(opcode, row.mnemonic) for opcode, row in rows] == [
        (0x70, "jo"),
        (0x71, "jno"),
        (0x7F, "jg"),
    ]
    assert {(row.flow, row.modrms) for _, row in rows} == {(Flow.BRANCH, None)}


def test_modrm_words_intersect():
    [(_, row)] = parse_line("ae reg /5 : lfence")
    assert row.modrms == set(range(0xE8, 0xF0))


def test_vector_forms_of_a_legacy_line_gain_a_v():
    names = [row.mnemonic for _, row in parse_line("58 LVE np /r : addps")]
    assert names == ["addps", "vaddps", "vaddps"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("00 /q : add", "invalid literal"),
        ("00 imm8 : add", "unknown word 'imm8'"),
        ("00-02 : add or", "3 cases but 2 mnemonics"),
        ("00 : add -> away", "not a valid Flow"),
    ],
)
def test_mistakes_in_a_line(line, message):
    with pytest.raises(ValueError, match=message):
        list(parse_line(line))


@pytest.mark.parametrize("name", MAP_NAMES.values())
def test_rows_that_compete_agree_on_having_modrm(name):
    assert load(name)
    for opcode, rows in load(name).items():
        for a, b in product(rows, rows):
            if not (a.value ^ b.value) & a.mask & b.mask:
                assert (a.modrms is None) == (b.modrms is None), f"{opcode:02x}"


SLOT = 16
GROUP_MODRMS = [reg << 3 | rest for reg in range(8) for rest in (0x04, 0xC2)]


def modrms(opcode_map, opcode):
    """Values of ModRM that tell an opcode's rows apart, and some that lie between them."""
    rows = load(MAP_NAMES[opcode_map]).get(opcode, [])
    if any(row.modrms and len(row.modrms) == 1 for row in rows):
        return [*range(4, 0x40, 8), 0x35, 0x3D, *range(0xC0, 0x100)]
    if any(row.modrms and len(row.modrms) <= 32 for row in rows):
        return [*GROUP_MODRMS, 0x05]
    return [0x0C, 0x0D, 0x48, 0x88, 0xCA]


def cells(bits):
    """The opening bytes of each opcode of each map, under each selecting prefix, W and L."""
    leads = []
    escapes = enumerate(["", "0f", "0f38", "0f3a"])
    rexes = ["", "48"] if bits == 64 else [""]
    for prefix, rex, (number, escape) in product(["", "66", "f3", "f2"], rexes, escapes):
        leads.append((number, bytes.fromhex(prefix + rex + escape)))
    for pp, w, wide in product(range(4), (0, 0x80), (0, 1)):
        vex = w | 0x78 | wide << 2 | pp
        leads += [(n, bytes([0xC4, 0xE0 | n, vex])) for n in (1, 2, 3)]
        leads += [(n, bytes([0x8F, 0xE0 | n, vex])) for n in (8, 9, 10) if not pp]
        leads += [(n, bytes([0x62, 0xF0 | n, vex | 4, wide << 6 | 9])) for n in (1, 2, 3, 5, 6)]
    # These open something else; and objdump joins fwait to what follows.
    not_opcodes = b"\x0f\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3\x9b"
    if bits == 64:
        not_opcodes += b"\x62\xc4\xc5" + bytes(range(0x40, 0x50))
    for number, lead in leads:
        for opcode in range(0x100):
            if number or opcode not in not_opcodes:
                yield from (lead + bytes([opcode, modrm]) for modrm in modrms(number, opcode))
    yield from (bytes([0x0F, 0x0F, 0xC1, suffix]) for suffix in range(0x100))


# Instructions that objdump also accepts under prefixes or operands that the manuals do not list.
OBJDUMP_IS_LAX = re.compile(
    "pmovmskb|vzero(all|upper)|v(ld|st)mxcsr|vmovntdqa?|vdbpsadbw|vpdpb[su][su]ds?|vpsh[lr]dw"
    "|vpshufbitqmb|vrsqrt14p[sd]"
)
# Instructions that we accept and objdump 2.40 does not: new or undocumented ones, ignored
# prefixes and ModRM bits, and operands that break a rule of their own.
WE_ARE_LAX = re.compile("lkgs|salc|bs[fr]|wbinvd|vmmcall|[ms]fence|bnd.*|v?p?gather.*|tdp.*")
# Ours, and the other names that objdump gives to the same bytes.
SYNONYMS = {"mov": "movabs", "nop": "xchg", "xstore": "xstorerng", "erets": "clac", "eretu": "clac"}
PREFIX_WORDS = re.compile(r"(?:(?:rex\S*|data16|repn?z|rep|bnd|xrelease|xacquire|\{\w+\}) +)*")


def name_in(line):
    return re.match(PREFIX_WORDS.pattern + r"([\w-]*)", line.text)[1].replace("-", "")


def fault(code, bits, line):
    name = name_in(line)
    try:
        found = decode(code, bits, offset=line.address, address=line.address)
    except DecodeError:
        return "refused" if line.valid and not OBJDUMP_IS_LAX.fullmatch(name) else None
    if not line.valid:
        evex = found.vex.startswith(b"\x62")  # W and L are not checked throughout
        return None if evex or WE_ARE_LAX.fullmatch(found.mnemonic) else "accepted"
    if name == "xbeginw":  # objdump cuts the target to 16 bits even in 64-bit mode
        return None if found.length == line.length else "length"
    if name != SYNONYMS.get(found.mnemonic) and not re.fullmatch(found.mnemonic + "[wdq]?", name):
        return f"named {found.mnemonic}"
    return compare(code, bits, line.address, line)


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.skipif(not shutil.which("objdump"), reason="objdump is not installed")
@pytest.mark.parametrize("bits", [32, 64])
def test_every_cell_against_objdump(bits):
    # Padding with nops brings objdump back into step before the next slot.
    code = b"".join(cell.ljust(SLOT, b"\x90") for cell in cells(bits))
    lines = [line for line in objdump(code, bits, 0) if line.address % SLOT == 0]
    assert len(lines) == len(code) // SLOT
    print(f"{len(lines):,} encodings, {sum(line.valid for line in lines):,} valid")
    faults = [
        f"{code[line.address : line.address + 8].hex(' ')} ({line.text}): {problem}"
        for line in lines
        if (problem := fault(code, bits, line))
    ]
    assert not faults, "\n".join(faults[:200])
