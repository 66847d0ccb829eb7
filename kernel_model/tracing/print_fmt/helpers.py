"""What `__print_flags` and its relatives print."""

from collections.abc import Sequence


def print_flags(value: int, delimiter: str, table: Sequence[tuple[int, str]]) -> str:
    names = []
    for mask, name in table:
        if value and value & mask == mask:
            value &= ~mask
            names.append(name)
    if value:
        names.append(f"0x{value:x}")
    return delimiter.join(names)


def print_array(data: bytes, count: int, size: int) -> str:
    size = size if size in (1, 2, 4, 8) else 1
    starts = range(0, min(count * size, len(data)), size)
    elements = (int.from_bytes(data[start : start + size], "little") for start in starts)
    return "{" + ",".join(f"0x{element:x}" for element in elements) + "}"


def print_bitmask(data: bytes) -> str:
    """Groups of 32 bits, the highest first."""
    return data[::-1].hex(",", 4)
