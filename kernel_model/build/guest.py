"""Compile and link the guest kernel and its modules, and describe each in a manifest."""

import fcntl
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from decoder.selftest import selftest
from kernel_model.build.manifest import describe

PACKAGE = Path(__file__).resolve().parent.parent
SOURCE = PACKAGE / "guest"
BOOT = Path(os.environ.get("TRACEFS_BOOT") or PACKAGE / "boot")

TARGET = ["-target", "x86_64-freestanding-none"]
#: Without deadargelim, callers pass even the arguments that a function ignores, for probes to read.
CFLAGS = """
    -std=gnu23 -O2 -g -gdwarf-4 -Wall -Werror -Wno-int-conversion -ffreestanding -nostdinc -Iinclude
    -mno-red-zone -fno-sanitize=all -fno-stack-protector -fno-strict-aliasing
    -fno-delete-null-pointer-checks -fwrapv -fno-asynchronous-unwind-tables -fno-unwind-tables
    -pg -mfentry -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls
    -fno-inline-functions -fno-jump-tables -fno-unroll-loops -fno-builtin
    -fno-eliminate-unused-debug-types -mllvm -opt-disable=deadargelim
""".split()  # noqa: SIM905 (reads as a command line)
#: No probe, trampoline or interrupt saves the vector registers. Zig ignores -mgeneral-regs-only.
CFLAGS += ["-mno-sse", "-mno-sse2", "-mno-mmx"]
#: Unicorn caches only 64 return addresses for each page of text, so sparser text runs faster.
KERNEL_FLAGS = ["-fno-pic", "-mcmodel=kernel", "-falign-functions=64"]
#: A module may be loaded anywhere, so it reaches the kernel through a GOT and PLT.
MODULE_FLAGS = ["-fPIC", "-DMODULE"]


class BuildError(Exception):
    pass


def _zig(*arguments: str | Path, scratch: Path) -> None:
    # Zig's cache does not notice every change to a linker script, and we have a stamp of our own.
    env = os.environ | {"ZIG_LOCAL_CACHE_DIR": str(scratch), "ZIG_GLOBAL_CACHE_DIR": str(scratch)}
    try:
        import ziglang
    except ImportError:
        raise BuildError("the compiler is missing: pip install ziglang==0.17.1") from None
    command = [Path(ziglang.__file__).with_name("zig"), *arguments]
    result = subprocess.run(command, cwd=SOURCE, env=env, capture_output=True, text=True)
    if result.returncode:
        raise BuildError(f"\n{result.stderr}")


def _compile(source: Path, flags: list[str], scratch: Path) -> Path:
    relative = source.relative_to(SOURCE)
    output = scratch / ("-".join(relative.parts) + ".o")
    if source.suffix == ".S":
        flags = ["-Iinclude"]
    elif source.suffix == ".h":
        flags = [*CFLAGS, *flags, "-DCREATE_TRACE_POINTS", "-Wno-pragma-once-outside-header", "-xc"]
    else:
        flags = [*CFLAGS, *flags]
    prefix_map = f"-ffile-prefix-map={SOURCE}=."
    _zig("cc", *TARGET, prefix_map, *flags, "-c", relative, "-o", output, scratch=scratch)
    return output


def _compile_all(sources: list[Path], flags: list[str], scratch: Path) -> list[Path]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda source: _compile(source, flags, scratch), sources))


def _build_kernel(scratch: Path, defines: Sequence[str]) -> Path:
    sources = [path for path in SOURCE.glob("*/*.[cS]") if path.parent.name != "modules"]
    sources += SOURCE.glob("include/events/*.h")
    objects = _compile_all(sorted(sources), [*KERNEL_FLAGS, *defines], scratch)
    vmlinux = scratch / "vmlinux"
    _zig("ld.lld", "-T", "vmlinux.lds", "-static", "-o", vmlinux, *objects, scratch=scratch)
    result = selftest(vmlinux, against="capstone")
    if not result.ok:
        raise BuildError(f"the decoder disagrees with Capstone: {result}")
    return vmlinux


def _build_module(directory: Path, scratch: Path) -> Path:
    """A module is a directory in guest/modules. An events.h there holds its tracepoints."""
    sources = sorted([*directory.glob("*.c"), *directory.glob("events.h")])
    objects = _compile_all(sources, MODULE_FLAGS, scratch)
    module = scratch / f"{directory.name}.ko"
    _zig("ld.lld", "-r", "-o", module, *objects, scratch=scratch)
    return module


def _fingerprint() -> str:
    digest = hashlib.sha256()
    for path in sorted(
        [*SOURCE.rglob("*.[chS]"), *SOURCE.glob("*.lds"), *PACKAGE.glob("build/*.py")]
    ):
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()


def build(boot: Path = BOOT, defines: Sequence[str] = ()) -> None:
    """`defines` are -D options for the kernel. To boot from another folder, set TRACEFS_BOOT."""
    boot.mkdir(parents=True, exist_ok=True)
    with open(boot / ".stamp", "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        fingerprint = _fingerprint() + "".join(defines)
        if stamp.read() == fingerprint:
            return
        with tempfile.TemporaryDirectory(dir=boot, prefix=".build") as folder:
            scratch = Path(folder)
            modules = sorted(path for path in SOURCE.glob("modules/*") if path.is_dir())
            images = [
                _build_kernel(scratch, defines),
                *(_build_module(m, scratch) for m in modules),
            ]
            manifests = [image.with_suffix(".json") for image in images]
            for image, manifest in zip(images, manifests, strict=True):
                manifest.write_text(json.dumps(describe(image), separators=(",", ":")))
            built = {path.name for path in images + manifests}
            for stale in boot.glob("[!.]*"):
                if stale.name not in built:
                    stale.unlink()
            for name in built:
                (scratch / name).replace(boot / name)
        stamp.truncate(0)
        stamp.write(fingerprint)
    print(f"built the guest kernel and {len(modules)} modules", file=sys.stderr)
