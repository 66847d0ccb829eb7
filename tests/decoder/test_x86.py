"""The decoder's answers for chosen encodings."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import decoder
from decoder import Field, Flow, InvalidError, TruncatedError, decode, instructions


def whole(text, bits=64, address=0x1000):
    """Decode `text`, which must be exactly one instruction whatever follows it."""
    raw = bytes.fromhex(text)
    instruction = decode(raw + b"\xcc" * 16, bits, address=address)
    assert (instruction.raw, instruction.length) == (raw, len(raw))
    return instruction


def test_every_field():
    assert whole("f0 65 49 81 84 c8 f0ffffff 78563412") == decoder.Instruction(
        address=0x1000,
        length=14,
        raw=bytes.fromhex("f0 65 49 81 84 c8 f0ffffff 78563412"),
        mnemonic="add",
        flow=Flow.NEXT,
        prefixes=b"\xf0\x65",
        rex=0x49,
        vex=b"",
        opcode_map=0,
        opcode=0x81,
        modrm=0x84,
        sib=0xC8,
        displacement=Field(6, 4, -16),
        immediate=Field(10, 4, 0x12345678),
        immediate2=None,
        rip_target=None,
        branch_target=None,
    )


@pytest.mark.parametrize(
    ("text", "bits", "mnemonic", "opcode_map", "opcode"),
    [
        ("90", 64, "nop", 0, 0x90),
        ("41 90", 64, "xchg", 0, 0x90),
        ("f3 90", 64, "pause", 0, 0x90),
        ("48 98", 64, "cdqe", 0, 0x98),
        ("48", 32, "dec", 0, 0x48),
        ("f3 0f 1e fa", 64, "endbr64", 1, 0x1E),
        ("f2 f3 0f 10 c0", 64, "movss", 1, 0x10),
        ("66 f2 0f 38 f1 c0", 64, "crc32", 2, 0xF1),
        ("66 0f 3a 0f c1 08", 64, "palignr", 3, 0x0F),
        ("0f 0f 40 08 9e", 64, "pfadd", 1, 0x0F),
        ("0f 20 05", 64, "mov", 1, 0x20),
        ("c5 f8 77", 32, "vzeroupper", 1, 0x77),
        ("c5 38", 32, "lds", 0, 0xC5),
        ("62 00", 32, "bound", 0, 0x62),
        ("8f c0", 64, "pop", 0, 0x8F),
        ("8f ea 78 10 c0 01000000", 64, "bextr", 10, 0x10),
        ("c4 e1 f9 6e c0", 64, "vmovq", 1, 0x6E),
        ("c4 e1 f9 6e c0", 32, "vmovd", 1, 0x6E),
        ("62 f1 fe 48 6f 40 01", 64, "vmovdqu64", 1, 0x6F),
        ("62 f5 7c 48 58 c1", 64, "vaddph", 5, 0x58),
        ("62 f6 7d 48 98 c1", 64, "vfmadd132ph", 6, 0x98),
    ],
)
def test_opcodes(text, bits, mnemonic, opcode_map, opcode):
    found = whole(text, bits)
    assert (found.mnemonic, found.opcode_map, found.opcode) == (mnemonic, opcode_map, opcode)


@pytest.mark.parametrize(
    ("text", "bits", "displacement", "immediate", "immediate2"),
    [
        ("66 b8 feff", 64, None, (2, 2, -2), None),
        ("66 48 b8 0100000000000000", 64, None, (3, 8, 1), None),
        ("48 66 b8 0100", 64, None, (3, 2, 1), None),
        ("f6 00 80", 64, None, (2, 1, -128), None),
        ("f6 10", 64, None, None, None),
        ("c8 1000 02", 64, None, (1, 2, 16), (3, 1, 2)),
        ("ea 00100000 0800", 32, None, (1, 4, 0x1000), (5, 2, 8)),
        ("a1 0100000000000000", 64, (1, 8, 1), None, None),
        ("67 a1 01000000", 64, (2, 4, 1), None, None),
        ("67 a1 0100", 32, (2, 2, 1), None, None),
        ("67 8b 06 3412", 32, (3, 2, 0x1234), None, None),
        ("67 8b 04", 32, None, None, None),
        ("8b 44 25 ff", 64, (3, 1, -1), None, None),
    ],
)
def test_field_sizes(text, bits, displacement, immediate, immediate2):
    found = whole(text, bits)
    assert found.displacement == displacement
    assert (found.immediate, found.immediate2) == (immediate, immediate2)


@pytest.mark.parametrize(
    ("text", "bits", "target"),
    [
        ("48 8d 05 f9ffffff", 64, 0x1000),
        ("c7 05 10000000 01000000", 64, 0x101A),  # counted from the end of the immediate
        ("41 8b 05 00000000", 64, 0x1007),  # REX.B does not make it r13
        ("67 8b 05 00e0ffff", 64, 0xFFFFF007),
        ("8b 04 25 10000000", 64, None),
        ("8b 05 10000000", 32, None),
    ],
)
def test_rip_relative(text, bits, target):
    found = whole(text, bits)
    assert (found.rip_relative, found.rip_target) == (target is not None, target)


@pytest.mark.parametrize(
    ("text", "bits", "flow", "target"),
    [
        ("eb fe", 64, Flow.JUMP, 0x1000),
        ("e9 fbdfffff", 64, Flow.JUMP, 0xFFFF_FFFF_FFFF_F000),
        ("e9 fbdfffff", 32, Flow.JUMP, 0xFFFF_F000),
        ("66 e9 fcdf", 32, Flow.JUMP, 0xF000),
        ("66 e8 00000000", 64, Flow.CALL, 0x1006),
        ("0f 84 10000000", 64, Flow.BRANCH, 0x1016),
        ("e2 00", 64, Flow.BRANCH, 0x1002),
        ("67 e3 01", 64, Flow.BRANCH, 0x1004),
        ("c7 f8 02000000", 64, Flow.BRANCH, 0x1008),
        ("ff d0", 64, Flow.INDIRECT_CALL, None),
        ("3e ff e0", 64, Flow.INDIRECT_JUMP, None),
        ("ff 30", 64, Flow.NEXT, None),
        *[(text, 64, Flow.RETURN, None) for text in ("c3", "f3 c3", "c2 0800")],
        *[(text, 64, Flow.FAR, None) for text in ("ff 18", "ff 28", "cb", "48 cf", "0f05", "0f07")],
        *[(text, 32, Flow.TRAP, None) for text in ("cc", "cd 80", "ce", "f1", "f4")],
        *[(text, 64, Flow.TRAP, None) for text in ("0f 0b", "0f b9 40 01", "0f ff c0")],
    ],
)
def test_flow(text, bits, flow, target):
    found = whole(text, bits)
    assert (found.flow, found.branch_target) == (flow, target)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("06", "undefined opcode in 64-bit mode"),
        ("ff f8", "undefined opcode"),
        ("8d c0", "undefined opcode"),
        ("c4 e7 78 00 c0", "undefined opcode"),
        ("0f 0f c0 00", "undefined 3DNow! opcode"),
        ("66 c5 f8 77", "prefix not allowed"),
        ("f0 c5 f8 77", "prefix not allowed"),
        ("48 c5 f8 77", "prefix not allowed"),
        ("62 f1 78 48 58 c1", "reserved bit"),
        ("66" * 15 + "90", "longer than 15 bytes"),
        ("2e" * 11 + "b8 00000000", "longer than 15 bytes"),
    ],
)
def test_invalid(text, reason):
    with pytest.raises(InvalidError, match=reason):
        decode(bytes.fromhex(text))


def test_fifteen_bytes_are_allowed():
    assert whole("66" * 14 + "90").length == decoder.MAX_LENGTH


def test_error_names_the_place_and_the_bytes():
    with pytest.raises(TruncatedError) as caught:
        list(instructions(b"\x90\xe8\x01", address=0x1000))
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert str(error) == "truncated instruction at 0x1001: e8 01"


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_offset_and_buffer_types(kind):
    found = decode(kind(b"\x90\xeb\x02"), offset=1, address=0x50)
    assert (found.raw, type(found.raw), found.branch_target) == (b"\xeb\x02", bytes, 0x54)
    with pytest.raises(TruncatedError, match="no bytes"):
        decode(kind(b"\x90"), offset=1)


def test_instructions():
    found = instructions(bytes.fromhex("55 4889e5 c3"), address=0x10)
    assert [(i.address, i.mnemonic) for i in found] == [(16, "push"), (17, "mov"), (20, "ret")]


@pytest.mark.parametrize("argument", [{"bits": 16}, {"offset": -1}])
def test_bad_arguments(argument):
    with pytest.raises(ValueError, match=f"{next(iter(argument))} must"):
        decode(b"\x90", **argument)


def test_import_loads_no_library_and_no_map():
    script = (
        "import sys, decoder; "
        "print({'capstone', 'elftools'} & set(sys.modules), "
        "decoder.opcode_map.load.cache_info().currsize)"
    )
    root = Path(decoder.__file__).parent.parent
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root) == b"set() 0\n"
