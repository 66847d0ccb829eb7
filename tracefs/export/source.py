"""Reading `trace` with the columns that a timeline needs, and parsing its lines."""

import errno
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

#: The output options that the patterns below rely on. They are set only while `trace` is read.
_OPTIONS = {
    **dict.fromkeys(("context-info", "funcgraph-abstime", "funcgraph-cpu"), "1"),
    **dict.fromkeys(("funcgraph-proc", "funcgraph-duration", "funcgraph-tail"), "1"),
    **dict.fromkeys(("latency-format", "printk-msg-only", "raw", "hex", "bin"), "0"),
}

_TIME = r"(?P<seconds>\d+)(?:\.(?P<fraction>\d{6}))?"
_EVENT = re.compile(
    rf" *(?P<comm>.{{1,16}})-(?P<pid>\d+) +(?:\([- \d]+\) )?\[(?P<cpu>\d+)\] +(?:\S{{4,5}} +)?"
    rf"{_TIME}: (?P<text>.*)"
)
_GRAPH = re.compile(
    rf" *{_TIME} \| +(?P<cpu>\d+)\) +(?P<comm>.*?)-(?P<pid>\d+) *\|"
    r"[ +!#*@$]*(?:(?P<duration>[\d.]+) us)? *\| +(?P<text>.*)"
)
_CLASSIC_RETURN = re.compile(r"\S+ -> \S+ \(\d+ ns\)")


class Line(NamedTuple):
    time: int  # nanoseconds, but only as exact as the microseconds that were printed
    cpu: int
    pid: int
    comm: str
    text: str
    in_graph: bool = False
    duration: int | None = None


def _parse(text: str) -> Iterator[Line]:
    held: Line | None = None
    for row in text.split("\n"):
        found = _EVENT.fullmatch(row) or _GRAPH.fullmatch(row)
        if found:
            if held:
                yield held
            duration = found.groupdict().get("duration")
            # A clock that only counts is shown as one microsecond a tick.
            microseconds = int(found["seconds"] + (found["fraction"] or ""))
            held = Line(
                1000 * microseconds,
                int(found["cpu"]),
                int(found["pid"]),
                found["comm"].strip(),
                found["text"],
                in_graph=found.re is _GRAPH,
                duration=round(1000 * float(duration)) if duration else None,
            )
        elif held and row.startswith(" => "):  # a stack trace goes on
            held = held._replace(text=f"{held.text}\n{row}")
        elif _CLASSIC_RETURN.fullmatch(row):
            reason = "the `return` tracer prints no time stamps: use function_graph"
            raise OSError(errno.EINVAL, reason)
    if held:
        yield held


def read_trace(directory: Path) -> list[Line]:
    if not (directory / "trace").is_file():
        raise OSError(errno.ENOENT, "not a tracing directory: it has no `trace`", str(directory))
    with ExitStack() as undo:
        for name, value in _OPTIONS.items():
            option = directory / "options" / name
            if option.exists() and (before := option.read_text().strip()) != value:
                option.write_text(value)
                undo.callback(option.write_text, before)
        data = (directory / "trace").read_bytes()
    return list(_parse(data.decode(errors="replace")))
