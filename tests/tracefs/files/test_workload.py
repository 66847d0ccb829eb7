import errno
import os
import subprocess
import sys

import pytest

from kernel_model.errors import KernelError

TEXT = "# mine\nworkload 1\ntask grüße { forever { 901(); sleep 1ms } }\n"


def current(model):
    return model.cat("sim/workload").splitlines()[0]


def running(model):
    """The names of the tasks that make syscalls."""
    model.put("trace")
    model.put("events/raw_syscalls/enable", 1)
    model.step("200ms")
    return {line.split()[0].rpartition("-")[0].encode("latin-1").decode() for line in model.lines()}


def write(model, *pieces):
    file = model.open("sim/workload", os.O_WRONLY | os.O_TRUNC)
    try:
        for piece in pieces:
            file.write(piece, model.caller)
    finally:
        file.release()


def test_names_are_listed_taken_and_read_back(model):
    first, second = model.cat("sim/workload").splitlines()
    assert first == "none"
    assert {"default", "read-write-loop", "none"} <= set(second.split())
    write(model, b"default\r\n")
    assert current(model) == "default"
    assert "syslogd" in running(model)
    saved = model.cat("sim/workload")
    write(model, b"none")
    assert running(model) == set()
    write(model, saved.encode())
    assert current(model) == "default"


def test_a_path_may_lead_through_links(model, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/ü b").write_text(TEXT)
    (tmp_path / "link").symlink_to("a/../a")
    write(model, f"{tmp_path}/link/ü b\n".encode())
    assert current(model).startswith(f"{tmp_path}/link/")
    assert running(model) == {"grüße"}


@pytest.mark.parametrize("piece", [1, 7, 4096])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [TEXT, "\n" + TEXT.partition("\n")[2]])
def test_a_text_may_come_in_pieces(model, text, encoding, piece):
    data = text.encode(encoding)
    write(model, *(data[at : at + piece] for at in range(0, len(data), piece)))
    assert current(model) == "(written)"
    assert running(model) == {"grüße"}


@pytest.mark.parametrize(
    ("text", "code", "cause"),
    [
        ("nonesuch", errno.EINVAL, "'nonesuch' is not "),
        ("", errno.EINVAL, "'' is not "),
        ("/a\0b", errno.EINVAL, " is not "),
        ("{tmp}/missing", errno.ENOENT, "missing: No such file"),
        ("{tmp}/fifo", errno.EINVAL, "not a regular file"),
        ("{tmp}", errno.EINVAL, "not a regular file"),
        ("{tmp}/loop", errno.ELOOP, "symbolic links"),
        ("{tmp}/bad", errno.EINVAL, "/bad:4: expected 'task NAME {', not 'oops'"),
        ("workload 1\ntask a {{}}\noops", errno.EINVAL, "(written):3: expected 'task"),
        ("workload 1\ntask a {{", errno.EINVAL, "(written):2: this task has no closing"),
        ("workload 7", errno.EINVAL, "needs a later tracefs"),
    ],
)
def test_a_refusal_is_explained_and_changes_nothing(make_model, tmp_path, text, code, cause):
    model = make_model(workload="default")
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "bad").write_text(TEXT + "oops")
    with pytest.raises(KernelError) as caught:
        model.put("sim/workload", text.format(tmp=tmp_path))
    assert caught.value.errno == code
    assert cause in model.cat("sim/dmesg")
    assert current(model) == "default"
    assert "syslogd" in running(model)


def test_through_a_mount_it_takes_cat_but_not_a_path_on_itself(mount, tmp_path):
    directory = mount("--workload", "none")
    (tmp_path / "big").write_text(TEXT + "# padding\n" * 50_000)
    (tmp_path / "link").symlink_to(directory / "trace_pipe")
    script = f"""
        cat ../big > sim/workload; head -1 sim/workload
        echo {directory}/README > sim/workload || echo refused
        echo {tmp_path}/link > sim/workload || echo refused
        grep -c "on a simulator's mount" sim/dmesg
    """
    result = subprocess.run(["sh", "-c", script], cwd=directory, capture_output=True, timeout=20)
    assert result.stdout.split() == [b"(written)", b"refused", b"refused", b"2"]


def test_the_command_line_takes_a_pipe_and_reports_in_one_line(tmp_path):
    command = [sys.executable, "-m", "tracefs", "mount", "--workload", "/dev/stdin", tmp_path]
    text = "workload 1\ngrüße\n".encode()
    result = subprocess.run(command, input=text, capture_output=True, timeout=30)
    assert result.returncode == 1
    assert result.stderr.decode() == "tracefs: /dev/stdin:2: expected 'task NAME {', not 'grüße'\n"
