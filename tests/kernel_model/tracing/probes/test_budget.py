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
