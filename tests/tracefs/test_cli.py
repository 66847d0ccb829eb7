"""What all subcommands share: dispatch, help and the reporting of errors."""

import errno
import os
import subprocess
import sys

import pytest

from kernel_model.errors import KernelError
from tracefs import cli


def test_no_command_lists_the_commands(capsys):
    assert cli.main([]) == 2
    listing = capsys.readouterr().err.split()
    assert all(name in listing for name in cli.COMMANDS)


def test_an_unknown_command_is_a_usage_error(capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["mont"])
    assert "invalid choice: 'mont'" in capsys.readouterr().err


def test_version(monkeypatch, capsys):
    monkeypatch.setattr("importlib.metadata.version", {"tracefs-sim": "1.2.3"}.get)
    assert cli.main(["--version"]) == 0
    assert capsys.readouterr().out == "tracefs 1.2.3\n"


def test_help_for_one_command_imports_no_other_and_not_the_model():
    command = [sys.executable, "-v", "-m", "tracefs", "mount", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--background" in result.stdout
    assert "import 'tracefs.commands.mount'" in result.stderr
    for module in "tracefs.commands.umount", "tracefs.system", "fuse", "unicorn":
        assert f"import '{module}'" not in result.stderr


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KernelError(errno.EINVAL, "no such workload"), 1, "tracefs: no such workload\n"),
        (OSError(errno.ENOENT, "Not there", "a\nb"), 1, "tracefs: a\\nb: Not there\n"),
        (OSError("no errno"), 1, "tracefs: no errno\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_an_error_is_one_line(monkeypatch, capsys, error, status, message):
    def run(args):
        raise error

    monkeypatch.setattr("tracefs.commands.umount.run", run)
    assert cli.main(["umount", "x"]) == status
    assert capsys.readouterr().err == message


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "tracefs", "--version"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")
