import errno
import os
import subprocess
import threading

import pytest

import tracefs
from tracefs import Simulator

pytest_plugins = ["pytester"]

PROBE = "p:opened do_sys_openat2 path=+0($arg2):ustring dfd=$arg1:s32 head=+0($arg2):u8[2]"


@pytest.fixture
def sim():
    with Simulator(workload="none") as simulator:
        yield simulator


def test_the_public_surface_is_two_names():
    assert tracefs.__all__ == ["Event", "Simulator"]
    assert tracefs.Event.__name__ == "Event"
    assert not hasattr(tracefs, "System")


def test_an_access_is_the_calling_threads_syscall(sim):
    sim.write("kprobe_events", PROBE + " bad=+0(\\0):string")
    sim.write("events/kprobes/opened/enable", True)
    sim.read("tracing_on")
    (event,) = sim.events("kprobes:opened")
    assert (event.system, event.name, event.pid) == ("kprobes", "opened", threading.get_native_id())
    assert event["path"] == "/sys/kernel/tracing/tracing_on"
    assert (event["dfd"], event["head"], event["bad"]) == (-100, (ord("/"), ord("s")), None)
    assert f": {event.text}\n" in sim.read("trace")


def test_classic_aliases_are_fields(sim):
    sim.write("kprobe_events", "p:myprobe do_sys_open a0")
    sim.read("tracing_on")
    assert {event["a0"] for event in sim.events("myprobe")} == {0xFFFFFF9C}


def test_events_stay_unless_consumed_and_instances_are_separate(sim):
    sim.mkdir("instances/\N{SNOWMAN}")
    sim.write("instances/\N{SNOWMAN}/trace_marker", "d\N{LATIN SMALL LETTER A WITH GRAVE}")
    assert sim.listdir("instances") == ["\N{SNOWMAN}"]
    assert list(sim.events()) == []
    for consume in False, True:
        (event,) = sim.events(instance="\N{SNOWMAN}", consume=consume)
        assert event["buf"] == "d\N{LATIN SMALL LETTER A WITH GRAVE}\n"
    assert list(sim.events(instance="\N{SNOWMAN}")) == []
    sim.rmdir("instances/\N{SNOWMAN}")
    assert not sim.exists("instances/\N{SNOWMAN}")


def test_a_pipe_never_blocks_even_when_reading_it_is_traced(sim):
    assert sim.read("trace_pipe") == ""
    sim.write("events/syscalls/enable", 1)
    assert "sys_read(" in sim.read("trace_pipe")


def test_refusals_are_ordinary_os_errors(sim):
    with pytest.raises(FileNotFoundError):
        sim.read("nonesuch")
    with pytest.raises(FileExistsError):
        sim.mkdir("events")
    with pytest.raises(FileNotFoundError):
        sim.events(instance="nonesuch")
    with pytest.raises(OSError, match="did you mean vfs_read") as refusal:
        sim.append("kprobe_events", "p:x vfs_raed")
    assert (refusal.value.errno, refusal.value.filename) == (errno.EINVAL, "kprobe_events")
    with pytest.raises(OSError, match="65"):
        Simulator(cpus=65)
    sim.close()
    with pytest.raises(ValueError, match="closed"):
        sim.read("trace")


def test_steps_are_seconds_or_text():
    with Simulator(deterministic=True) as sim:
        sim.write("events/sched/sched_switch/enable", 1)
        sim.step(0.25)
        sim.step("250ms")
        stamps = [event.timestamp for event in sim.events()]
    assert stamps == sorted(stamps)
    assert 400_000_000 < stamps[-1] < 501_000_000


def test_it_can_be_mounted_for_other_processes(sim):
    directory = sim.mount()
    subprocess.run(["sh", "-c", "echo hi > trace_marker"], cwd=directory, check=True, timeout=30)
    assert [(event.comm, event["buf"]) for event in sim.events()] == [("sh", "hi\n")]
    sim.close()
    assert not os.path.exists(directory)


def test_it_can_run_a_command(sim):
    sim.write("kprobe_events", PROBE)
    sim.write("events/kprobes/opened/enable", 1)
    result = sim.run(["cat", "/no/such/file", "/sys/kernel/tracing/tracing_on"], timeout=30)
    assert (result.returncode, result.stdout) == (1, "1\n")
    assert ("cat", "/no/such/file") in [(e.comm, e["path"]) for e in sim.events("opened")]


def test_the_fixture_is_private_to_each_test_and_explains_failures(pytester):
    pytester.makepyfile(
        """
        import pytest

        @pytest.mark.tracefs(cpus=3, workload="none")
        @pytest.mark.parametrize("n", range(4))
        def test_fresh(tracefs, n):
            assert tracefs.read("kprobe_events") == ""
            assert len(tracefs.listdir("per_cpu")) == 3
            tracefs.write("kprobe_events", "p:x vfs_read")

        def test_failing(tracefs):
            tracefs.write("kprobe_events", "p:x vfs_read+1")
        """
    )
    result = pytester.runpytest_subprocess("-n", "2", "--strict-markers", timeout=60)
    result.assert_outcomes(passed=4, failed=1)
    result.stdout.fnmatch_lines(
        [
            "*tracefs error_log*",
            "*not an instruction boundary",
            "*tracefs sim/dmesg*",
            "*nearest boundaries are vfs_read+0 and vfs_read+5*",
        ]
    )
