"""Unpack the vmlinux inside a bzImage.

Run as a script, it prints the path of the reference kernel's vmlinux.
"""

import bz2
import lzma
import os
import struct
import subprocess
import zlib
from pathlib import Path

REFERENCE_FILES = Path(__file__).resolve().parents[2] / "tools" / "reference-files"


def _unzstd(payload):
    # The kernel's build appends the unpacked size, which zstd would take for another frame.
    return subprocess.run(
        ["zstd", "-dc"], input=payload[:-4], capture_output=True, check=True
    ).stdout


DECOMPRESSORS = {
    b"\xfd7zXZ\0": lambda payload: lzma.LZMADecompressor().decompress(payload),
    b"\x1f\x8b": lambda payload: zlib.decompressobj(wbits=31).decompress(payload),
    b"BZh": lambda payload: bz2.BZ2Decompressor().decompress(payload),
    b"\x28\xb5\x2f\xfd": _unzstd,
}


def unpack(image):
    """The boot header gives the payload's place, counted from the end of the setup sectors."""
    if image[0x202:0x206] != b"HdrS":
        raise ValueError("not a bzImage")
    offset, length = struct.unpack_from("<II", image, 0x248)
    start = (image[0x1F1] + 1) * 512 + offset
    payload = image[start : start + length]
    for magic, decompress in DECOMPRESSORS.items():
        if payload.startswith(magic):
            return decompress(payload)
    raise ValueError(f"unknown compression: {payload[:6].hex(' ')}")


def reference_vmlinux():
    """Unpack the reference kernel, once, into the cache that holds its package."""
    package = Path(subprocess.check_output([REFERENCE_FILES, "kernel"], text=True).rstrip("\n"))
    image = next(package.glob("boot/vmlinuz-*"))
    vmlinux = package.parent / image.name.replace("vmlinuz", "vmlinux")
    if not vmlinux.exists():
        partial = vmlinux.with_name(f"partial.{os.getpid()}")
        partial.write_bytes(unpack(image.read_bytes()))
        partial.replace(vmlinux)
    return vmlinux


if __name__ == "__main__":
    print(reference_vmlinux())
