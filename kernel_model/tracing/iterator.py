"""Reading several CPUs' records in time order: without consuming them (trace), or so (pipes)."""

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from operator import itemgetter

from kernel_model.tracing.ring_buffer import CpuBuffer, Entry, decode

#: `trace` copies this much of each CPU's buffer at a time. A buffer of the default size is taken
#: whole on open, so a fast writer cannot spoil the read; a huge one streams.
COPY_BYTES = 2 << 20

_DECODE_PAGES = 8
_NOTE_HEADER = bytes(8)
_stamp, _cpu = itemgetter(0), itemgetter(1)


def note(stamp: int, cpu: int, text: str) -> Entry:
    """A remark of the reader's own, such as a lost-event mark. It has event id 0."""
    return stamp, cpu, _NOTE_HEADER + text.encode()


class _Cursor:
    """One CPU's records, up to the last that was there when the cursor was made."""

    def __init__(self, buffer: CpuBuffer, copy_bytes: int) -> None:
        self._buffer = buffer
        self._batch = max(1, copy_bytes // buffer.guest.page_size)
        self._resets = buffer.resets
        self._next_page, self._next_record = buffer.guest.head, buffer.guest.next_unread
        self._end = buffer.guest.written
        self._copies: deque[tuple[int, int, bytes]] = deque()
        self.pending: list[Entry] = []
        self._copy()

    def _copy(self) -> None:
        buffer = self._buffer
        if buffer.resets != self._resets:
            self._end = 0
            return
        start = max(self._next_page, buffer.guest.head)
        self._next_page = min(start + self._batch, buffer.guest.tail + 1)
        self._copies += (
            (buffer.first_of(n), *buffer.page(n)) for n in range(start, self._next_page)
        )

    @property
    def has_more(self) -> bool:
        return bool(self._next_record < self._end)

    def fill(self) -> None:
        cpu = self._buffer.cpu
        while self.has_more and not self.pending:
            if not self._copies:
                self._copy()
            if not self._copies:
                self._end = 0
            for _ in range(min(len(self._copies), _DECODE_PAGES)):
                first, stamp, data = self._copies.popleft()
                if first > self._next_record and self.has_more:
                    self.pending.append(note(stamp, cpu, f"CPU:{cpu} [LOST EVENTS]"))
                    self._next_record = first
                wanted = slice(self._next_record - first, max(0, self._end - first))
                entries = decode(stamp, data, cpu)[wanted]
                self._next_record += len(entries)
                self.pending += entries


def _merge(cursors: list[_Cursor]) -> Iterator[list[Entry]]:
    while True:
        for cursor in cursors:
            cursor.fill()
        cursors = [cursor for cursor in cursors if cursor.pending]
        if not cursors:
            return
        # What is not decoded yet is no older than the horizon.
        horizon = min((c.pending[-1][0] for c in cursors if c.has_more), default=1 << 64)
        batch: list[Entry] = []
        for cursor in cursors:
            count = bisect_right(cursor.pending, horizon, key=_stamp)
            batch += cursor.pending[:count]
            del cursor.pending[:count]
        if len(cursors) > 1:
            batch.sort(key=_stamp)
        yield batch


def iterate(buffers: Sequence[CpuBuffer], *, annotate: bool = False) -> Iterator[list[Entry]]:
    """Batches of what the buffers hold now. Records that come later are left out."""
    batches = _merge([_Cursor(buffer, COPY_BYTES) for buffer in buffers])
    if annotate and any(buffer.guest.overrun for buffer in buffers):
        return _annotate(batches, {buffer.cpu for buffer in buffers if buffer.entries})
    return batches


def _annotate(batches: Iterator[list[Entry]], unseen: set[int]) -> Iterator[list[Entry]]:
    """After an overrun the CPUs' records begin at different times: say where each does."""
    is_first = True
    for batch in batches:
        cpus = list(map(_cpu, batch)) if unseen else []
        starts = sorted((cpus.index(cpu), cpu) for cpu in unseen.intersection(cpus))
        for index, cpu in reversed(starts):
            unseen.remove(cpu)
            if index or not is_first:
                batch.insert(
                    index, note(batch[index][0], cpu, f"##### CPU {cpu} buffer started ####")
                )
        is_first = False
        yield batch


class Consumer:
    """Takes records out of the buffers, oldest first. Valid only while the machine is stopped."""

    def __init__(self, buffers: Sequence[CpuBuffer]) -> None:
        self._buffers = {buffer.cpu: buffer for buffer in buffers if buffer.entries}
        self._batches = _merge([_Cursor(buffer, 0) for buffer in self._buffers.values()])
        self._batch: list[Entry] = []

    def take(self, limit: int) -> list[Entry]:
        """At most `limit` records, with a mark where some were lost. Empty when none is left."""
        self._batch = self._batch or next(self._batches, [])
        taken = self._batch[:limit]
        del self._batch[:limit]
        for cpu, count in Counter(map(_cpu, taken)).items():
            self._buffers[cpu].consume(count)
            if lost := self._buffers[cpu].take_lost():
                index = list(map(_cpu, taken)).index(cpu)
                taken.insert(index, note(taken[index][0], cpu, f"CPU:{cpu} [LOST {lost} EVENTS]"))
        return taken

    def drain(self) -> Iterator[list[Entry]]:
        while taken := self.take(1 << 16):
            yield taken
