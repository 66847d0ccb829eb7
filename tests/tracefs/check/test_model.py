"""`tracefs check` without --kernel."""

import subprocess
import sys

import pytest

from kernel_model.tracing.probes.parser import Dialect
from tracefs.check.dry_run import DryRun
from tracefs.check.model import ModelImage


def check(text, *options):
    command = [sys.executable, "-m", "tracefs", "check", *options]
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)


def test_classic_lines_pass_unless_strict():
    line = "p:myprobe do_sys_open a0\n"
    accepted, refused = check(line, "-"), check(line, "--strict", "-")
    assert (accepted.returncode, accepted.stdout) == (0, f"<stdin>:1: ok: {line}")
    assert refused.returncode == 1
    assert "do_sys_open takes dfd, filename" in refused.stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["/no/such/file"], "/no/such/file: No such file or directory"),
        (["--kernel", "/no/such/image", "-"], "/no/such/image: No such file or directory"),
        (["--kallsyms", "x", "-"], "--kallsyms needs --kernel"),
    ],
)
def test_a_check_that_cannot_be_made(options, cause):
    result = check("", *options)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert result.stderr.startswith(f"tracefs: {cause}")


def test_each_line_meets_those_before_it_as_on_the_mount(model):
    lines = [
        "s:made u64 n", "s:made u64 n", "e:e synthetic.made $n", "e:f synthetic.made $m", "-:made",
        "p:synthetic/made vfs_read", "-:e", "-:made", "e:e synthetic.made",
        "t:a kfree", "t:b kfree", "-:a", "t:b kfree",
        "p:c vfs_read a0", "r:c vfs_read rv", "p:c vfs_read", "-:kprobes/", "-:c",
    ]  # fmt: skip

    def answer(line):
        try:
            model.add("dynamic_events", line)
        except OSError as error:
            return error.errno

    verdicts = DryRun(ModelImage(), Dialect.MIXED).check("\n".join(lines))
    answers = list(map(answer, lines))
    assert [verdict.error and verdict.error.errno for verdict in verdicts] == answers
    assert answers.count(None) == 10


def test_a_file_in_which_nothing_was_checked_does_not_pass_in_silence():
    assert "has no definitions" in check("# none\n", "-").stderr
    result = check("# probes\rp vfs_raed\r", "-")
    assert (result.returncode, result.stdout) == (2, "")
    assert "CR alone" in result.stderr


def test_a_line_that_the_locale_cannot_print_is_escaped(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    result = check("p:caf\N{LATIN SMALL LETTER E WITH ACUTE} vfs_read\n", "-")
    assert (result.returncode, result.stderr) == (1, "")
    assert "p:caf\\xe9 vfs_read" in result.stdout
