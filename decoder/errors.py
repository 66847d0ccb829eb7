"""The ways in which bytes can fail to be an instruction."""


class DecodeError(ValueError):
    """The bytes `raw`, found at `address`, are not an instruction."""

    def __init__(self, reason: str, raw: bytes, address: int) -> None:
        super().__init__(reason, raw, address)
        self.reason = reason
        self.raw = raw
        self.address = address

    def __str__(self) -> str:
        return f"{self.reason} at {self.address:#x}: {self.raw.hex(' ') or 'no bytes'}"


class TruncatedError(DecodeError):
    """The code ends in the middle of an instruction."""


class InvalidError(DecodeError):
    """No instruction starts with these bytes."""
