"""Probe definitions, each with the answer that a tracing directory gave.

A corpus is text. Each paragraph starts from an empty dynamic_events:

    > LINE                  appended to dynamic_events
    ! ERRNO                 its refusal, if any
    ? ORIGIN@CARET MESSAGE  each entry that it left in error_log
    = LINE                  at the end: dynamic_events as read back
    : TEXT                  and the events' formats, after the common fields

To record afresh the `>` lines of a corpus:

    tools/real-linux --out . -- sh -c 'python3 tests/support/probe_corpus.py CORPUS > $OUT/new'
"""

import errno
import os
import re
import sys
from pathlib import Path

_LOG_ENTRY = re.compile(r"\] (\w+): error: (.*)\n  Command: .*\n {11}( *)\^")


def paragraphs(text):
    return [paragraph.split("\n") for paragraph in text.strip("\n").split("\n\n")]


def commands(paragraph):
    return [line[2:] for line in paragraph if line.startswith("> ")]


def transcribe(lines, tracing, formats=True):
    """The paragraph for `lines`. `tracing` has read(path), write(path, text) and append(...)."""
    paragraph = []
    for line in lines:
        paragraph.append(f"> {line}")
        try:
            tracing.append("dynamic_events", line + "\n")
        except OSError as error:
            paragraph.append(f"! {errno.errorcode[error.errno]}")
        if log := _LOG_ENTRY.findall(tracing.read("error_log")):
            paragraph += [f"? {origin}@{len(pad)} {message}" for origin, message, pad in log]
            tracing.write("error_log", "")
    listing = tracing.read("dynamic_events").split("\n")[:-1]
    paragraph += [f"= {line}" for line in listing]
    for event in dict.fromkeys(line.split(" ")[0].partition(":")[2] for line in listing if formats):
        paragraph += format_lines(tracing.read(f"events/{event}/format"))
    for line in reversed(listing):  # an event probe goes before the event that it is attached to
        if line.startswith("e"):
            tracing.append("dynamic_events", "-" + line.split(" ")[0][1:] + "\n")
    if listing:
        tracing.write("dynamic_events", "")
    return paragraph


def format_lines(text):
    lines = text.partition("common_pid")[2].split("\n")[1:]
    return [": " + line.strip("\t").replace("\t", " ") for line in lines if line]


class Mounted:
    def __init__(self, root):
        self._root = Path(root)

    def read(self, path):
        return (self._root / os.fsdecode(path.encode("latin-1"))).read_bytes().decode("latin-1")

    def write(self, path, text, flags=os.O_TRUNC):
        descriptor = os.open(self._root / path, os.O_WRONLY | flags)
        try:
            os.write(descriptor, text.encode("latin-1"))
        finally:
            os.close(descriptor)

    def append(self, path, text):
        self.write(path, text, os.O_APPEND)


def main(corpus, *options):
    tracing = Mounted("/sys/kernel/tracing")
    answers = [
        "\n".join(transcribe(commands(paragraph), tracing, "--no-formats" not in options))
        for paragraph in paragraphs(Path(corpus).read_text("latin-1"))
    ]
    sys.stdout.buffer.write(("\n\n".join(answers) + "\n").encode("latin-1"))


if __name__ == "__main__":
    main(*sys.argv[1:])
