"""With --deterministic, the same commands give the same bytes."""

import os
import subprocess
import sys
from pathlib import Path

#: Each is appended to its file. `trace` is read after every step.
COMMANDS = [
    ("kprobe_events", "p:o do_sys_open path=+0($arg2):ustring sp=%sp\nr:r vfs_read $retval"),
    ("kprobe_events", "p:classic do_sys_open a0 a1"),
    ("set_event", "sched:* kmem:* irq:* syscalls:* kprobes:*"),
    ("events/sched/sched_process_fork/trigger", "stacktrace"),
    ("trace_marker", "hello"),
    ("sim/step", "320ms"),
    ("sim/workload", "disk"),
    ("current_tracer", "function"),
    ("sim/faults", "nmi-storm 500"),
    ("sim/step", "10ms"),
    ("current_tracer", "function_graph"),
    ("sim/faults", "cpu-offline 1"),
    ("sim/step", "20ms"),
]

IN_PROCESS = f"""
import sys
from tests.support.model import Model

model = Model(workload="default", cpus=3)
for path, text in {COMMANDS!r}:
    model.add(path, text)
    if path == "sim/step":
        sys.stdout.buffer.write(model.cat("trace").encode("latin-1"))
"""


def in_process(seed):
    return subprocess.run(
        [sys.executable, "-c", IN_PROCESS],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": str(seed)},
        stdout=subprocess.PIPE,
        check=True,
        timeout=60,
    ).stdout


def by_shell(directory):
    script = "".join(
        f"echo '{text}' >> {path}\n" + "ls events > /dev/null; cat trace\n" * (path == "sim/step")
        for path, text in COMMANDS
    )
    command = ["sh", "-ec", script]
    return subprocess.run(command, cwd=directory, stdout=-1, check=True, timeout=60).stdout


def test_every_process_and_a_real_mount_give_the_same_trace(mount):
    trace = in_process(1)
    for sign in b'path="/etc/crontab"', b"<stack trace>", b"default_do_nmi <-", b"vfs_write() {":
        assert sign in trace
    assert in_process(2) == trace
    assert by_shell(mount("--deterministic", "--cpus", "3")) == trace


def test_time_moves_only_when_it_is_stepped(make_model):
    model = make_model(workload="default")
    model.system.start()
    for path, text in COMMANDS:
        before = model.cat("sim/step")
        model.add(path, text)
        model.cat("trace")
        assert (model.cat("sim/step") == before) == (path != "sim/step"), (path, text)


def test_reading_does_not_change_what_happens_next(make_model):
    watched, left_alone = make_model(workload="default"), make_model(workload="default")
    for path, text in COMMANDS[:6]:
        for model in watched, left_alone:
            model.add(path, text)
        for name in "trace", "kprobe_profile", "saved_cmdlines", "sim/text/do_sys_open":
            watched.cat(name)
    assert watched.cat("trace") == left_alone.cat("trace")
