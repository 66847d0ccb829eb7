"""`tracefs ktrace` as a process of its own, on a real mount."""

import re
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.support.ktrace import sample_text
from tracefs.ktrace_reader import Mapping

COMMAND = [sys.executable, "-m", "tracefs", "ktrace"]
LINE = re.compile(r"\[\d{3}\] +\d+\.\d{9}: (\w+): (.*)\n")


def ktrace(*args):
    return subprocess.run([*COMMAND, *args], capture_output=True, text=True, timeout=30)


def test_it_prints_what_a_process_did_and_consumes_it(mount):
    root = mount("--workload", "none")
    (root / "ktrace/events/fs_open").write_text("1")
    (root / "ktrace/enabled").write_text("1")
    (root / "instances/two\x1blines").mkdir()
    (root / "instances/two\x1blines/tracing_on").read_text()
    (root / "ktrace/enabled").write_text("0")
    first = ktrace(root)
    assert (first.returncode, first.stderr) == (0, "")
    assert re.findall(r"fs_open: fd 3 flags \w+ path .*/tracing0?/(.*)", first.stdout) == [
        r"instances/two\x1blines/tracing_on",
        "ktrace/enabled",
    ]
    assert ktrace(root / "ktrace").stdout == ""


def test_under_run_it_maps_the_buffers_in_debugfs():
    script = """
        cd /sys/kernel/debug/ktrace; echo 1 > events/fs_open; echo 1 > enabled
        : < /etc/passwd; echo 0 > enabled
        "$@" .; echo again; "$@" .
    """
    run = [sys.executable, "-m", "tracefs", "run", "--workload", "none", "--"]
    result = subprocess.run(
        [*run, "sh", "-ec", script, "sh", *COMMAND], capture_output=True, text=True, timeout=30
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert [line.split()[-1] for line in result.stdout.splitlines()] == [
        "/etc/passwd",
        "enabled",
        "again",
    ]


def test_across_many_wraps_events_read_plus_overflow_are_the_events_produced(mount):
    root = mount("--workload", "none", "--deterministic")
    (root / "sim/modules").write_text("ktrace_sample")
    for name in "events/sample_record", "events/sample_state", "enabled":
        (root / "ktrace" / name).write_text("1")

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # Steps of 20 ms fill a tenth of a buffer. Those of 500 ms lap the reader twice.
    steps = (
        "for i in $(seq 40); do for t in 20 20 20 170 500; do echo ${t}ms > sim/step; done; done"
    )
    script = f"{steps}; echo '!ktrace_sample' > sim/modules; echo 0 > ktrace/enabled"
    with subprocess.Popen([*COMMAND, "--follow", root], **pipes) as reader:
        try:
            (root / "sim/step").write_text("50ms")
            lines = [reader.stdout.readline()]
            with subprocess.Popen(["sh", "-ec", script], cwd=root) as writer:
                while lines[-1] and "sample_state" not in lines[-1]:
                    lines.append(reader.stdout.readline())
            reader.send_signal(signal.SIGINT)
            complaint = reader.communicate(timeout=30)[1]
        finally:
            reader.kill()
    assert (writer.returncode, reader.returncode) == (0, 130)

    *texts, last = (LINE.fullmatch(line)[2] for line in lines)
    produced = int(last.removeprefix("loaded 0 records "))
    overflow = int((root / "ktrace/overflow").read_text())
    numbers = [int(text.split()[1]) for text in texts]
    assert texts == [sample_text(number) for number in numbers]
    assert numbers == sorted(set(numbers))
    assert len(numbers) + overflow == produced
    assert produced * 28 > 90 * 65536  # so many wraps, at the least
    assert overflow > 0
    assert complaint == f"tracefs: {overflow} events were overwritten since the last reset\n"


def test_following_ends_with_a_message_when_the_mount_goes(mount):
    root = mount()
    for name in "events/sched_switch", "enabled":
        (root / "ktrace" / name).write_text("1")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "--follow", root], **pipes) as reader:
        try:
            assert "sched_switch" in reader.stdout.readline()
            subprocess.run([*COMMAND[:-1], "umount", root], check=True, timeout=30)
            complaint = reader.communicate(timeout=30)[1]
        finally:
            reader.kill()
    assert (reader.returncode, complaint) == (1, f"tracefs: {root}/ktrace: its mount has gone\n")


def test_a_page_that_cannot_be_had_is_an_error_and_not_sigbus(tmp_path):
    with ExitStack() as resources, open(tmp_path / "pages", "w+b", buffering=0) as file:
        file.write(b"a" * 8192)
        mapping = Mapping(file.fileno(), 8192, resources)
        file.truncate(4096)
        assert mapping[:4096] == b"a" * 4096
        with pytest.raises(OSError, match="Bad address"):
            mapping[4096:]


def test_a_directory_without_ktrace(tmp_path):
    result = ktrace(tmp_path)
    assert result.returncode == 1
    assert result.stderr.startswith(f"tracefs: {tmp_path}: no ktrace directory here")
    assert ktrace(tmp_path / "x").stderr == f"tracefs: {tmp_path}/x: No such file or directory\n"
