"""Lists of CPUs as the kernel reads them: `0,2-3`, `all`, `N` for the last, `0-7:1/2`."""

import errno
import re

from kernel_model.errors import KernelError

_NUMBER = "([0-9]{1,10}|N)"
_REGION = re.compile(f"(?:(?i:all)|{_NUMBER}(?:-{_NUMBER})?)(?::{_NUMBER}/{_NUMBER})?")


def parse_cpulist(text: str, cpu_count: int) -> int:
    """The mask with a bit for each CPU listed. `:USED/GROUP` keeps the start of each group."""
    mask = 0
    for region in re.findall(r"[^,\s]+", text):
        match = _REGION.fullmatch(region)
        if match is None:
            raise KernelError(errno.EINVAL, f"{region[:80]!r} is not a CPU or a range of CPUs")
        first, last, used, group = (
            None if part is None else cpu_count - 1 if part == "N" else int(part)
            for part in match.groups()
        )
        if first is None:
            first, last = 0, cpu_count - 1
        elif last is None:
            last = first
        if used is None or group is None:
            used = group = 1
        if first > last or group == 0 or used > group:
            raise KernelError(errno.EINVAL, f"{region} is not a valid range of CPUs")
        if last >= cpu_count:
            raise KernelError(errno.ERANGE, f"the last CPU is {cpu_count - 1}")
        mask |= sum(1 << cpu for cpu in range(first, last + 1) if (cpu - first) % group < used)
    return mask
