import errno

import pytest

from kernel_model.errors import KernelError
from kernel_model.tracing.cpulist import parse_cpulist


@pytest.mark.parametrize(
    ("text", "mask"),
    [("0", 1), ("0,2-3", 0b1101), ("N", 0x80), ("all", 0xFF), ("1-N:1/3", 0b10010010), (",", 0)],
)
def test_lists(text, mask):
    assert parse_cpulist(text, 8) == mask


@pytest.mark.parametrize(
    ("text", "code"),
    [
        *((text, errno.EINVAL) for text in ("x", "3-1", "1-", "0-7:1/0", "0-7:3/2")),
        *((text, errno.ERANGE) for text in ("8", "0-4000000000")),
    ],
)
def test_refusals(text, code):
    with pytest.raises(KernelError) as raised:
        parse_cpulist(text, 8)
    assert raised.value.errno == code
