"""The self-test itself, and what it finds in real code."""

import runpy
import shutil
import struct
from pathlib import Path

import pytest

import decoder.selftest
from decoder import decode
from decoder.__main__ import main
from decoder.selftest import SelftestError, selftest

bzimage = runpy.run_path(str(Path(__file__).with_name("bzimage.py")))

needs_objdump = pytest.mark.skipif(not shutil.which("objdump"), reason="objdump is not installed")
each_reference = pytest.mark.parametrize(
    "against", [pytest.param("objdump", marks=needs_objdump), "capstone"]
)

TEXT = 0xFFFFFFFF81000000
# push; lea with RIP; call; an invalid byte; fwait; fnstsw; ret
SAMPLE = bytes.fromhex("55 488d0510000000 e8f3ffffff 06 9b dfe0 c3")


def write_elf(directory, code, machine=62):
    """A 64-bit ELF file with `code` as its .text."""
    names = b"\0.text\0.shstrtab\0"
    section = struct.Struct("<IIQQQQ24x")
    header = struct.pack(
        "<16sHHI16xQ4xH4xHHH", b"\x7fELF\2\1\1", 2, machine, 1, 64, 64, section.size, 3, 2
    )
    table = bytes(section.size)
    table += section.pack(1, 1, 6, TEXT, 256, len(code))
    table += section.pack(7, 3, 0, 0, 256 + len(code), len(names))
    path = directory / "sample.elf"
    path.write_bytes(header + table + code + names)
    return str(path)


@each_reference
def test_counts_and_progress(tmp_path, against):
    calls = []
    result = selftest(write_elf(tmp_path, SAMPLE), against, lambda *call: calls.append(call))
    assert result.ok
    assert (result.instructions, result.branches, result.rip_relative) == (6, 1, 1)
    assert result.skipped == 1
    assert calls == [(len(SAMPLE), len(SAMPLE))]


@each_reference
@pytest.mark.parametrize(
    ("mnemonic", "error", "report"),
    [
        ("push", {"length": 2}, "length 2, expected 1"),
        ("call", {"branch_target": 1}, f"branch target 0x1, expected {TEXT:#x}"),
        ("lea", {"rip_target": None}, f"RIP-relative target none, expected {TEXT + 24:#x}"),
    ],
)
def test_a_wrong_decoder_is_caught(tmp_path, monkeypatch, capsys, against, mnemonic, error, report):
    spoiled = []

    def wrong(*args, **kwargs):
        found = decode(*args, **kwargs)
        if found.mnemonic != mnemonic:
            return found
        spoiled.append(found)
        return found._replace(**error)

    monkeypatch.setattr(decoder.selftest, "decode", wrong)
    assert main(["selftest", write_elf(tmp_path, SAMPLE), "--against", against]) == 1
    first, summary = capsys.readouterr().out.splitlines()
    assert first.startswith(f"{spoiled[0].address:#x}: {spoiled[0].raw.hex(' ')} ({mnemonic}")
    assert first.endswith(report)
    assert "1 disagree" in summary


@each_reference
def test_the_trap_that_compilers_emit_is_no_disagreement(tmp_path, against):
    assert selftest(write_elf(tmp_path, bytes.fromhex("67 0f b9 40 16 c3")), against).ok


def test_without_objdump(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    path = write_elf(tmp_path, SAMPLE)
    assert main(["selftest", path]) == 0
    output = capsys.readouterr()
    assert "with capstone: 0 disagree" in output.out
    assert "100%" in output.err
    assert main(["selftest", path, "--against", "objdump"]) == 2
    assert "objdump is not installed" in capsys.readouterr().err


def test_comparing_nothing_is_no_success(tmp_path):
    assert main(["selftest", write_elf(tmp_path, b"\x06")]) == 2


def test_unusable_input(tmp_path):
    with pytest.raises(SelftestError, match="No such file"):
        selftest(tmp_path / "missing")
    with pytest.raises(SelftestError, match="not a valid ELF file"):
        selftest(__file__)
    with pytest.raises(SelftestError, match="not x86 code but EM_AARCH64"):
        selftest(write_elf(tmp_path, SAMPLE, machine=183))
    with pytest.raises(SelftestError, match="no executable sections"):
        selftest(write_elf(tmp_path, b""))
    with pytest.raises(SelftestError, match="no executable section named init"):
        selftest(write_elf(tmp_path, SAMPLE), sections=["init"])
    with pytest.raises(SelftestError, match="unknown reference"):
        selftest(write_elf(tmp_path, SAMPLE), "ndisasm")


@needs_objdump
@pytest.mark.parametrize("path", ["/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/lib32/libc.so.6"])
def test_libc(path):
    if not Path(path).exists():
        pytest.skip(f"{path} is missing (Debian packages libc6 and libc6-i386)")
    result = selftest(path, "objdump")
    assert result.disagreements == []
    assert result.instructions > 100_000


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_kernel():
    result = selftest(bzimage["reference_vmlinux"](), "objdump", sections=[".text"])
    assert result.disagreements == []
    assert result.instructions > 3_000_000
    assert result.skipped < result.instructions // 1000
