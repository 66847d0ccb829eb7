"""The names of groups, events and arguments."""

import re

from kernel_model.tracing.probes.errors import Problem, Word

MAX_EVENT_NAME = 63

# The kernel's ctype table counts the letters of Latin-1 as letters.
LETTERS = "A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\xff"

_IDENTIFIER = re.compile(f"[{LETTERS}_][{LETTERS}_0-9]*")
_GROUP = re.compile(f"[{LETTERS}_-][{LETTERS}_0-9-]*")


def is_identifier(text: str) -> bool:
    return _IDENTIFIER.fullmatch(text) is not None


def split_event_name(text: str, word: Word, offset: int) -> tuple[str, str]:
    """[GROUP/][EVENT] or [GROUP.][EVENT], found at `offset` in `word`. What is left out is ""."""
    group, separator, event = text.partition("/" if "/" in text else ".")
    if not separator:
        group, event = "", text
    elif not group:
        raise word.error(Problem.NO_GROUP_NAME, offset)
    elif len(group) > MAX_EVENT_NAME:
        raise word.error(Problem.GROUP_TOO_LONG, offset, f"the limit is {MAX_EVENT_NAME}")
    elif not _GROUP.fullmatch(group):
        raise word.error(Problem.BAD_GROUP_NAME, offset)
    offset += len(text) - len(event)
    if not text:
        raise word.error(Problem.NO_EVENT_NAME, offset)
    if len(event) > MAX_EVENT_NAME:
        raise word.error(Problem.EVENT_TOO_LONG, offset, f"the limit is {MAX_EVENT_NAME}")
    if event and not is_identifier(event):
        raise word.error(Problem.BAD_EVENT_NAME, offset)
    return group, event


def generated_name(text: str) -> str:
    return re.sub("[:./]", "_", text[:MAX_EVENT_NAME])
