"""Testing a tracing tool with the `tracefs` fixture. Run it with: pytest examples/"""

from pathlib import Path

import pytest

OPENS = Path(__file__).with_name("opens.sh")


@pytest.mark.tracefs(deterministic=True)
def test_a_probe_sees_the_workload(tracefs):
    """In this process, so it needs no FUSE and no privilege."""
    tracefs.write("kprobe_events", "r:open do_sys_openat2 filename:ustring ret=$retval:s32")
    tracefs.write("events/kprobes/open/filter", "ret < 0")
    tracefs.write("events/kprobes/open/enable", 1)
    tracefs.step("1s")

    failures = {(event.comm, event["filename"], event["ret"]) for event in tracefs.events("open")}
    assert failures == {("cron", "/etc/cron.allow", -2)}


def test_a_script_lists_opens_and_cleans_up(tracefs):
    """A real script, unmodified, with the simulator at /sys/kernel/tracing."""
    result = tracefs.run([OPENS, "cat", "/etc/passwd"], check=True, timeout=30)

    assert "/etc/passwd" in result.stdout.splitlines()
    assert tracefs.read("kprobe_events") == ""
    assert tracefs.listdir("instances") == []
