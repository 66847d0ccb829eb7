import os

import pytest

from tests.support.model import refusal


@pytest.mark.parametrize(
    "pieces",
    [
        [b"p:a vfs_read\r\n# a comment\r\n\r\np:b vfs_write\r\n"],
        [b"p:a vfs_read\np:b vfs_", b"write\n"],
        [b"p:a vfs_read\np:b vf", b"s_wr", b"ite"],
        [b"p:a vfs_read", b"p:b vfs_write"],
        [b"p:a ", b"vfs_", b"read\np:b vfs_write\n"],
        [bytes([byte]) for byte in b"p:a vfs_read\np:b vfs_write\n"],
        [b"\xef\xbb\xbfp:a vfs_read\np:b\tvfs_write \n"],
    ],
)
def test_commands_may_be_split_across_writes(model, pieces):
    file = model.open("kprobe_events", os.O_WRONLY)
    for piece in pieces:
        assert file.write(piece, 0) == len(piece)
    file.release()
    assert model.cat("kprobe_events") == "p:kprobes/a vfs_read\np:kprobes/b vfs_write\n"


def test_a_line_without_a_newline_acts_at_once_and_can_still_be_continued(model):
    file = model.open("kprobe_events", os.O_WRONLY)
    file.write(b"p:a vfs_read", 0)
    assert model.cat("kprobe_events") == "p:kprobes/a vfs_read\n"
    file.write(b" a0 a", 0)
    file.write(b"1", 0)
    file.release()
    assert model.cat("kprobe_events") == "p:a vfs_read+0 a0 a1\n"


@pytest.mark.parametrize("line", [b"p:a no_such_function", b"p:a vfs_read %zz %di", b"p:1 x y"])
def test_a_hopeless_line_without_a_newline_is_refused_at_once(model, line):
    file = model.open("kprobe_events", os.O_WRONLY)
    assert refusal(file.write, line, 0) == "EINVAL"
    file.release()
    assert model.cat("error_log").count("Command:") == 1


def test_an_unfinished_line_is_refused_on_close_or_with_strict_at_once(make_model):
    model, strict = make_model(), make_model(strict=True)
    file = model.open("kprobe_events", os.O_WRONLY)
    file.write(b"p:a vfs_read %d", 0)
    assert refusal(file.release) == "EINVAL"
    assert "Invalid register name" in model.cat("error_log")
    assert refusal(strict.open("kprobe_events", os.O_WRONLY).write, b"p:a vfs_rea", 0) == "EINVAL"


@pytest.mark.parametrize("strict", [False, True])
def test_a_removal_cut_by_a_full_buffer_waits_for_its_whole_name(make_model, strict):
    model = make_model(strict=strict)
    model.put("kprobe_events", "p:a1 vfs_read\np:a12 vfs_write")
    file = model.open("kprobe_events", os.O_WRONLY)
    file.write(b"-:a1".rjust(4096, b"\n"), 0)
    file.write(b"2\n", 0)
    file.release()
    assert model.cat("kprobe_events") == "p:kprobes/a1 vfs_read\n"


def test_a_stack_argument_continues_a_line(model):
    file = model.open("kprobe_events", os.O_WRONLY)
    file.write(b"p:a vfs_read a0 ", 0)
    file.write(b"s1 a1\n", 0)
    file.release()
    assert model.cat("kprobe_events") == "p:a vfs_read+0 a0 s1 a1\n"
