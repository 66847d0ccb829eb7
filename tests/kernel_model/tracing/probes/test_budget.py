from kernel_model.tracing.probes import events
from tests.support.model import refusal


def test_probes_and_their_arguments_are_counted_as_they_come_and_go(model, monkeypatch):
    monkeypatch.setattr(events, "MAX_PROBES", 3)
    monkeypatch.setattr(events, "MAX_ARGUMENTS_IN_ALL", 3)
    model.add("kprobe_events", "p:a vfs_read %di %si")
    assert refusal(model.add, "kprobe_events", "p:b vfs_read %di %si") == "ENOMEM"
    model.add("kprobe_events", "p:b vfs_read\np:b vfs_write")
    assert refusal(model.add, "kprobe_events", "p:b kfree") == "ENOMEM"
    model.add("kprobe_events", "-:a\np:c vfs_read %di %si %dx")
    assert len(model.cat("kprobe_events").splitlines()) == 3


def test_a_removed_classic_probe_is_remembered_only_while_it_has_records(model):
    task, known = model.task(), model.kernel.events.by_id
    before = len(known)

    def redefine(times):
        for _ in range(times):
            model.put("kprobe_events", "p:x do_sys_open a0")
            model.open_file(task)

    redefine(30)
    assert len(known) == before + 30
    assert sum(line.startswith("do_sys_open+0x0/") for line in model.body()) == 30
    for _ in range(40):
        model.put("trace")
        redefine(1)
    assert len(known) <= before + 3
    assert len(model.body()) == 1
