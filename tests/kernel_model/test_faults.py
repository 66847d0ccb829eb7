import errno
import re

import pytest

from kernel_model.errors import KernelError

READER = 'workload 1\ntask t cpu=1 { forever { open("/a") = 3; read(3, buffer, 1); sleep 1ms } }'


@pytest.fixture
def reader(model):
    """Makes one open and one read, on CPU 1, in each step of 1 ms."""
    model.put("sim/workload", READER)
    model.step("500us")
    return model


def armed(model):
    return model.lines("sim/faults")


def probe(model, definition):
    model.add("kprobe_events", definition)
    model.put("events/kprobes/enable", 1)


def stats(model, directory=""):
    text = model.cat(f"{directory}per_cpu/cpu1/stats")
    return {key: int(value) for key, value in re.findall(r"^(.*): (\d+)$", text, re.MULTILINE)}


def test_lost_events_are_counted_and_reported_by_the_pipe(reader):
    probe(reader, "p:r vfs_read")
    reader.step("5ms")
    reader.put("sim/faults", "lost-events")
    reader.step("2ms")
    assert (stats(reader)["overrun"], stats(reader)["entries"]) == (5, 2)
    assert "entries-in-buffer/entries-written: 2/7" in reader.cat("trace")
    lost, *rest = reader.lines("trace_pipe")
    assert (lost, len(rest)) == ("CPU:1 [LOST 5 EVENTS]", 2)


def test_without_overwrite_it_is_the_new_events_that_are_lost(reader):
    reader.mkdir("instances/a")
    reader.put("instances/a/options/overwrite", 0)
    reader.put("instances/a/events/raw_syscalls/sys_enter/enable", 1)
    reader.step("1ms")
    first = reader.lines("instances/a/trace")
    reader.put("sim/faults", "lost-events 1 a")
    reader.step("100ms")
    counts = stats(reader, "instances/a/")
    assert counts["overrun"] == 0
    assert counts["dropped events"] > 200
    assert counts["entries"] + counts["dropped events"] == 303
    kept = reader.lines("instances/a/trace")
    assert (kept[:3], len(kept)) == (first, counts["entries"])
    assert reader.lines("instances/a/trace_pipe") == kept


def test_a_write_fails_as_often_as_asked_and_has_no_effect(model):
    model.put("sim/faults", "write-error /sys/kernel/tracing/./tracing_on ENOSPC 2")
    assert armed(model) == ["write-error tracing_on ENOSPC 2"]
    model.put("buffer_size_kb", 8)
    for _ in range(2):
        with pytest.raises(KernelError) as caught:
            model.put("tracing_on", 0)
        assert (caught.value.errno, model.cat("tracing_on")) == (errno.ENOSPC, "1\n")
    model.put("tracing_on", 0)
    assert (model.cat("tracing_on"), armed(model)) == ("0\n", [])


def test_the_writers_syscall_returns_that_error_in_the_guest(make_model):
    model = make_model(deterministic=False)
    probe(model, "r:w vfs_write ret=$retval:s64")
    model.put("sim/faults", "write-error trace_marker 5")
    with pytest.raises(KernelError):
        model.put("trace_marker", "hello")
    assert model.body()[-1].endswith("ret=-5")


def test_return_probes_miss_beyond_the_depth(reader):
    probe(reader, "r:outer ksys_read\nr:inner vfs_read")
    reader.put("sim/faults", "return-misses 1")
    reader.step("3ms")
    assert armed(reader) == ["return-misses 1"]
    reader.put("sim/faults", "!return-misses")
    reader.step("1ms")
    assert reader.cat("kprobe_profile").split() == ["outer", "4", "0", "inner", "1", "3"]


def test_fetches_fault_and_the_syscall_does_not(reader):
    probe(reader, "p:o do_filp_open name=+0(+0($arg2)):string")
    probe(reader, "p:u do_sys_open name=+0($arg2):ustring")
    reader.put("sim/faults", "fetch-fault 2")
    assert armed(reader) == ["fetch-fault 2"]
    reader.step("2ms")
    assert [line.split("name=")[1] for line in reader.body()] == ["(fault)"] * 2 + ['"/a"'] * 2
    assert armed(reader) == []


def test_an_nmi_storm_strikes_every_cpu_at_its_rate(model):
    probe(model, "p:n default_do_nmi")
    model.put("sim/faults", "nmi-storm 2000")
    model.step("10.2ms")
    assert armed(model) == ["nmi-storm 2000"]
    model.put("sim/faults", "!nmi-storm")
    model.step("10ms")
    columns = [re.search(r"\[(\d+)\] ..(.)", line).groups() for line in model.lines()]
    assert sorted(columns) == [("000", "Z")] * 20 + [("001", "Z")] * 20


def test_nmis_take_part_in_patching_during_a_storm(model):
    before, ftrace, now = model.text(), model.kernel.ftrace, model.cat("sim/step")
    model.put("sim/faults", "nmi-storm")
    model.put("set_ftrace_filter", "default_do_nmi")
    model.put("current_tracer", "function")
    assert model.cat("sim/step") == now
    model.step("1.05ms")
    assert len(model.lines()) >= 20
    model.put("current_tracer", "nop")
    assert ftrace.writer.nmi_updates > 0
    assert model.text() == before


def test_ftrace_finds_a_corrupted_site_and_turns_itself_off(reader):
    before = reader.text()
    reader.put("sim/faults", "corrupt-site vfs_read")
    assert "corrupted by sim/faults" in reader.cat("sim/text/vfs_read")
    assert armed(reader) == ["corrupt-site vfs_read"]
    for code in errno.EINVAL, errno.ENODEV:
        with pytest.raises(KernelError) as caught:
            reader.put("current_tracer", "function")
        assert caught.value.errno == code
    log = reader.cat("sim/dmesg")
    assert re.search(r"ftrace failed to modify vfs_read\+0x0.*found 2e 66 66 66 90", log)

    reader.put("events/raw_syscalls/sys_exit/enable", 1)
    reader.step("1ms")
    assert "sys_exit: NR 0 = 1" in reader.body()
    reader.put("events/enable", 0)
    reader.put("sim/faults", "!corrupt-site vfs_read")
    assert reader.text() == before


def test_a_kprobe_on_a_corrupted_site_goes_on_firing(reader):
    before = reader.text()
    probe(reader, "p:r vfs_read")
    for command in "corrupt-site vfs_read", "none":
        reader.put("sim/faults", command)
        reader.step("1ms")
    assert len(reader.lines()) == 2
    reader.put("events/enable", 0)
    assert reader.text() == before


def test_tasks_leave_a_cpu_that_goes_offline_and_come_back(reader):
    probe(reader, "p:r vfs_read")
    reader.put("sim/faults", "cpu-offline 1")
    reader.step("2ms")
    assert armed(reader) == ["cpu-offline 1"]
    assert "CPU 1 is now offline" in reader.cat("sim/dmesg")
    reader.put("sim/faults", "!cpu-offline 1")
    reader.step("2ms")
    assert re.findall(r"\[(\d+)\]", "".join(reader.lines())) == ["000", "000", "001", "001"]


def test_what_is_read_can_be_written_back_and_none_undoes_it(model):
    commands = ["write-error trace EIO 1", "return-misses 0", "fetch-fault 1", "nmi-storm 10000"]
    commands += ["corrupt-site vfs_read", "cpu-offline 1"]
    model.put("sim/faults", "\r\n".join(commands))
    saved = model.cat("sim/faults")
    model.put("sim/faults", "none")
    assert armed(model) == []
    model.put("sim/faults", saved)
    assert armed(model) == commands


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("earthquake", "there is no fault earthquake"),
        ("lost-events", "no unread events"),
        ("lost-events all nonesuch", "there is no instance"),
        ("write-error trace", "too few arguments"),
        ("write-error trace 0", "0 is not an errno"),
        ("write-error trace errorcode", "is not an errno"),
        ("write-error ../x EIO", "is not relative to the tracing directory"),
        ("write-error sim/faults EIO", "must stay writable"),
        ("return-misses 256", "a depth is from 0 to 255"),
        ("fetch-fault many", "is not a number"),
        ("nmi-storm 100001", "a rate is from 1 to 100000"),
        ("corrupt-site jiffies", "has no call site"),
        ("cpu-offline 0", "cannot go offline"),
        ("cpu-offline 2", "a CPU is from 0 to 1"),
        ("none at all", "too many arguments"),
    ],
)
def test_refusals(model, command, cause):
    with pytest.raises(KernelError, match=cause):
        model.put("sim/faults", command)
    assert armed(model) == []
