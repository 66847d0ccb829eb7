"""Every static event has Linux 6.12's fields, and prints through its format string.

linux-6.12-events.txt is recorded from Linux. After adding an event, record it again with

    python -m tests.kernel_model.guest.test_formats > tests/kernel_model/guest/linux-6.12-events.txt
"""

import re
import subprocess
from pathlib import Path

import pytest

from tests.support.model import Model

RECORDED = Path(__file__).with_name("linux-6.12-events.txt")
REAL_LINUX = Path(__file__).parents[3] / "tools/real-linux"
FIELD = re.compile(r"\tfield:(.*);\toffset:(\d+);\tsize:(\d+);\tsigned:(\d);")


def summary(event, text):
    """One line: each field as DECLARATION@OFFSET:SIZE and s or u, then the format string."""
    fields = [
        f"{declaration}@{offset}:{size}{'us'[int(signed)]}"
        for declaration, offset, size, signed in FIELD.findall(text)
        if " common_" not in declaration
    ]
    template = re.search(r'print fmt: (".*?")', text)[1]
    return f"{event} {'; '.join(fields)} {template}"


def ours():
    model = Model(strict=True)
    try:
        events = sorted(model.cat("available_events").replace(":", "/").split())
        return {event: summary(event, model.cat(f"events/{event}/format")) for event in events}
    finally:
        model.system.close()


def linux(events):
    script = 'cd /sys/kernel/tracing/events; cat $(printf "%s/format " "$@")'
    command = [REAL_LINUX, "--", "sh", "-c", script, "sh", *events]
    formats = subprocess.check_output(command, text=True).split("\nname: ")
    return [summary(event, text) for event, text in zip(events, formats, strict=True)]


def test_formats_are_as_recorded_from_linux():
    assert list(ours().values()) == RECORDED.read_text().splitlines()


@pytest.mark.slow
def test_formats_are_those_of_a_running_linux():
    events = ours()
    assert list(events.values()) == linux(list(events))


if __name__ == "__main__":
    print("\n".join(linux(list(ours()))))
