"""Unicorn's check for a stop request after each memory access, and the switch that omits it.

Unicorn follows every load and store with a call to a helper, so that a hook can stop the guest
there. That takes about 40% of the guest's time. Without it a stop is seen at the start of the next
block, which is soon enough unless a hook is watching single instructions.

Unicorn has a switch for this, `no_exit_request` in `struct uc_struct`, but no API for it. Rather
than trust a fixed offset, we read it from the instruction that tests the switch. If the library is
not the build that we know, nothing is written, and the guest only runs more slowly.
"""

import ctypes
import re
from functools import cache
from typing import Any

import unicorn
from unicorn.unicorn_py3 import unicorn as binding

_KNOWN_VERSION = "2.1.4"
_READER = "check_exit_request_x86_64"
_READER_START = re.compile(
    rb"\x48\x8b\xb7...."  # mov rsi, [rdi + uc]
    rb"\x80\xbe(....)\x00"  # cmp byte ptr [rsi + no_exit_request], 0
    rb"\x74."  # je emit_the_check
    rb"\xc3",  # ret
    re.DOTALL,
)


@cache
def switch_offset() -> int | None:
    reader = getattr(binding.uclib, _READER, None)
    if unicorn.__version__ != _KNOWN_VERSION or reader is None:
        return None
    found = _READER_START.match(ctypes.string_at(reader, 17))
    return int.from_bytes(found[1], "little") if found else None


def check_after_each_access(emulator: Any, wanted: bool) -> None:
    """This applies to code that is translated from now on."""
    if (offset := switch_offset()) is not None:
        ctypes.c_bool.from_address(emulator._uch.value + offset).value = not wanted
