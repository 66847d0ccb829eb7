"""What must hold for any bytes at all."""

from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from pytest import raises

from decoder import MAX_LENGTH, DecodeError, TruncatedError, decode
from decoder.references import capstone
from decoder.selftest import compare

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=600,
    suppress_health_check=list(HealthCheck),
)

# Uniform bytes seldom leave the one-byte map, so lead them to the others.
LEADS = ["", "0f", "0f38", "0f3a", "0f0f", "c5", "c4e1", "c4e2", "c4e3", "8fe878", "8fe978"]
LEADS += ["62f17c", "62f1fd", "62f27d", "62f3fd", "62f57c", "62f67d"]

modes = st.sampled_from([32, 64])
code = st.builds(
    lambda prefixes, lead, rest: bytes(prefixes) + bytes.fromhex(lead) + rest,
    st.lists(st.sampled_from(b"\x66\x67\xf2\xf3\x65\x41\x48"), max_size=2),
    st.just("") | st.just("0f") | st.sampled_from(LEADS),
    st.binary(min_size=MAX_LENGTH, max_size=MAX_LENGTH),
)


def valid(raw, bits):
    try:
        return decode(raw, bits, address=0x1000)
    except DecodeError:
        assume(False)


@seeded
@given(st.binary(max_size=20) | code, modes)
def test_any_bytes_decode_or_raise_decode_error(raw, bits):
    try:
        found = decode(raw, bits)
    except DecodeError as error:
        assert raw.startswith(error.raw)
    else:
        assert 1 <= found.length <= MAX_LENGTH
        assert found.raw == raw[: found.length]


@seeded
@given(code, modes)
def test_an_instruction_needs_all_its_bytes_and_no_more(raw, bits):
    found = valid(raw, bits)
    assert decode(found.raw, bits, address=found.address) == found
    for length in range(found.length):
        with raises(TruncatedError):
            decode(raw[:length], bits)


@seeded
@given(code, modes)
def test_the_fields_make_up_the_instruction(raw, bits):
    found = valid(raw, bits)
    escape = found.vex or [b"", b"\x0f", b"\x0f\x38", b"\x0f\x3a"][found.opcode_map]
    built = found.prefixes + (bytes([found.rex]) if found.rex else b"") + escape
    built += bytes(byte for byte in (found.opcode, found.modrm, found.sib) if byte is not None)
    for field in filter(None, (found.displacement, found.immediate, found.immediate2)):
        assert field.offset == len(built)
        built += field.value.to_bytes(field.size, "little", signed=True)
    assert built == found.raw


def capstone_is_unreliable(found):
    """Capstone 5 mishandles 66 beside another prefix, and size prefixes on a branch."""
    if 0x66 in found.prefixes and len(found.prefixes) + bool(found.rex) > 1:
        return True
    return found.branch_target is not None and (0x66 in found.prefixes or 0x67 in found.prefixes)


@seeded
@given(code, modes)
def test_agreement_with_capstone_where_both_accept(raw, bits):
    found = valid(raw, bits)
    line = next(capstone(raw, bits, found.address))
    assume(line.valid and not capstone_is_unreliable(found))
    assert compare(raw, bits, 0, line) is None
