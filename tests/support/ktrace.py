"""A model's ktrace directory, read in this process."""

import re

from kernel_model.tracing.ktrace.buffer import BUFFER_SIZE
from kernel_model.tracing.ktrace.payload import format_payload
from tracefs.ktrace_reader import CpuReader

LETTERS = "abcdefghijklmnopqrstuvwxyz"


def sample_text(number):
    """What the ktrace_sample module's record of this number says."""
    return f"number {number} letters {LETTERS[number % 27 :]} square {number**2}"


def enable(model, *names):
    """These events, or all."""
    for name in names or model.ls("ktrace/events"):
        model.put(f"ktrace/events/{name}", 1)
    model.put("ktrace/enabled", 1)


def info(model):
    """name: (format, id, state)"""
    found = re.findall(r"name '(\w+)' format '(.*)' id (\d+) (\w+)\n", model.cat("ktrace/info"))
    return {name: (template, int(event_id), state) for name, template, event_id, state in found}


class Buffer:
    """Stands for a mapped file. `between()` runs before each access, as a writer might."""

    def __init__(self, model, cpu=0, between=lambda: None):
        self.file = model.open(f"ktrace/buffers/cpu{cpu}")
        self.caller = model.caller
        self.between = between
        self.reader = CpuReader(cpu, self.ioctl, self)

    def ioctl(self, command, argument=bytes(4)):
        self.between()
        return self.file.ioctl(command, argument, self.caller)

    def get(self, command):
        return int.from_bytes(self.ioctl(command), "little")

    def __len__(self):
        return BUFFER_SIZE

    def __getitem__(self, span):
        self.between()
        return self.file.read(span.stop - span.start, span.start, self.caller)


def records(model):
    buffers = [Buffer(model, cpu) for cpu in range(model.kernel.cpus.count)]
    entries = [entry for buffer in buffers for entry in buffer.reader.drain()]
    return [record for _, _, record in sorted(entries, key=lambda entry: entry[0])]


def events(model):
    formats = {event_id: (name, template) for name, (template, event_id, _) in info(model).items()}
    decoded = ((*formats[int.from_bytes(r[:2], "little")], r[2:]) for r in records(model))
    return [f"{name}: {format_payload(template, payload)}" for name, template, payload in decoded]
