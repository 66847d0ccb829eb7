"""Trace Event JSON: a track for each task, with its calls and events, and one for each CPU."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from tracefs.export.source import Line

#: The format groups tracks by process. These two are made up, to hold ours.
CPUS, TASKS = 1, 2

#: Every CPU's idle task has pid 0, so each is given a track of its own from here up.
_FIRST_IDLE_TRACK = 1 << 23

_SWITCH = re.compile(r"sched_switch: .* ==> next_comm=(?P<comm>.*) next_pid=(?P<pid>\d+)")
_CALL = re.compile(r"(?P<name>[^\s(]+)(?: \[\w+\])?\(\)(?P<end> \{|;)(?: /\* = (?P<value>\S+))?")
_RETURN = re.compile(r"\}(?: /\* (?P<name>\S+)(?: \[\w+\])?(?: = (?P<value>\S+))?)?")
_NAME = re.compile(r"<stack trace>|[^\s:(]+")
_FIELD = re.compile(r'(\w+)=("[^"]*"|\S+)')

JsonEvent = dict[str, object]


class _Open(NamedTuple):
    name: str
    start: int


def _slice(group: int, track: int, name: str, start: int, end: int, **args: object) -> JsonEvent:
    span = {"ts": start / 1000, "dur": (end - start) / 1000}
    return {"ph": "X", "name": name, "pid": group, "tid": track, **span, "args": args}


class _Timeline:
    def __init__(self) -> None:
        self._names: dict[tuple[int, int], str] = {}
        self._calls: defaultdict[int, list[_Open]] = defaultdict(list)
        self._running: dict[int, _Open] = {}
        self._end = 0

        #: Time stamps are rounded to microseconds, and calls are often shorter. So that slices
        #: still nest, nothing on a track starts before this.
        self._cursor: defaultdict[int, int] = defaultdict(int)

    def add(self, line: Line) -> Iterator[JsonEvent]:
        track = line.pid or _FIRST_IDLE_TRACK + line.cpu
        self._names[TASKS, track] = line.comm if line.pid else f"swapper/{line.cpu}"
        self._end = max(self._end, line.time)
        text = line.text
        if line.in_graph and not text.startswith("/* "):
            yield from self._graph(line, track)
            return
        if line.in_graph:
            text = text.removeprefix("/* ").removesuffix("*/").rstrip()
        if switch := _SWITCH.match(text):
            yield from self._switch(line, switch["comm"], int(switch["pid"]))
        name = _NAME.search(text)
        fields = {key: value.strip('"') for key, value in _FIELD.findall(text)}
        yield {
            "ph": "i",
            "s": "t",
            "name": name[0] if name else "",
            "pid": TASKS,
            "tid": track,
            "ts": max(line.time, self._cursor[track]) / 1000,
            "args": {**fields, "cpu": line.cpu, "text": text},
        }

    def _graph(self, line: Line, track: int) -> Iterator[JsonEvent]:
        stack, now = self._calls[track], max(line.time, self._cursor[track])
        if (found := _CALL.match(line.text)) and found["end"] != ";":
            stack.append(_Open(found["name"], now))
            self._cursor[track] = now + 1  # or a viewer could not tell caller from callee
            return
        if found:
            call = _Open(found["name"], now)
        elif not (found := _RETURN.match(line.text)):
            return
        elif stack:
            call = stack.pop()
        else:  # its entry was overwritten, or tracing_thresh left it out
            start = max(line.time - (line.duration or 0), self._cursor[track])
            call = _Open(found["name"] or "?", start)
        end = self._cursor[track] = max(call.start + (line.duration or 0), self._cursor[track])
        result = {"return": found["value"]} if found["value"] else {}
        yield _slice(TASKS, track, call.name, call.start, end, cpu=line.cpu, **result)

    def _switch(self, line: Line, comm: str, pid: int) -> Iterator[JsonEvent]:
        self._names[CPUS, line.cpu] = f"CPU {line.cpu}"
        if previous := self._running.pop(line.cpu, None):
            yield _slice(CPUS, line.cpu, previous.name, previous.start, line.time)
        if pid:
            self._running[line.cpu] = _Open(f"{comm}-{pid}", line.time)

    def finish(self) -> Iterator[JsonEvent]:
        """Close what was still going on when the trace ended, and name the tracks."""
        end = max([self._end, *self._cursor.values()])
        for cpu, task in self._running.items():
            yield _slice(CPUS, cpu, task.name, task.start, end, unfinished=True)
        for track, stack in self._calls.items():
            for call in stack:
                yield _slice(TASKS, track, call.name, call.start, end, unfinished=True)
        for group, name in (CPUS, "CPUs"), (TASKS, "Tasks"):
            yield {"ph": "M", "name": "process_name", "pid": group, "args": {"name": name}}
        for (group, track), name in self._names.items():
            where = {"pid": group, "tid": track}
            yield {"ph": "M", "name": "thread_name", **where, "args": {"name": name}}


def write_timeline(lines: Iterable[Line], file: IO[str]) -> int:
    """Return the number of lines."""
    timeline, count = _Timeline(), 0
    file.write('{"displayTimeUnit": "ns", "traceEvents": [\n')
    for line in lines:
        count += 1
        file.writelines(f"{json.dumps(event)},\n" for event in timeline.add(line))
    file.write(",\n".join(map(json.dumps, timeline.finish())) + "\n]}\n")
    return count
