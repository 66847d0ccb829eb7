"""The public API: a simulator in this process."""

import errno
import os
import posixpath
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from kernel_model.errors import KernelError
from kernel_model.kstrtox import from_unicode, to_unicode
from kernel_model.tracing.iterator import Consumer, iterate
from kernel_model.tracing.output import Printer
from tracefs.event import Event, parse
from tracefs.system import System
from tracefs.vfs import OpenFile

__all__ = ["Event", "Simulator"]


@contextmanager
def _as_os_error(path: str) -> Iterator[None]:
    """Refusals leave as the usual subclasses of OSError, such as FileNotFoundError."""
    try:
        yield
    except KernelError as error:
        raise OSError(error.errno, to_unicode(error.strerror), path) from None


class Simulator:
    """A tracing directory with a kernel of its own. It needs no FUSE and no privilege, except to
    `mount` or `run`.

    Paths are relative to the tracing directory. A refusal is an OSError with Linux's errno and the
    cause in words. As on a mount, each access is a syscall of the calling thread in the model,
    unless the simulator is deterministic. Any thread may use it.
    """

    def __init__(
        self,
        *,
        strict: bool = False,
        cpus: int = 2,
        workload: str | os.PathLike[str] = "default",
        deterministic: bool = False,
    ) -> None:
        name = workload if isinstance(workload, str) else os.path.abspath(workload)
        with _as_os_error(name):
            self._system = System(
                strict=strict, cpus=cpus, workload=name, deterministic=deterministic
            )
        self._mounts = ExitStack()
        self._closed = False
        self._system.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Unmount, and stop the model."""
        self._closed = True
        try:
            self._mounts.close()
        finally:
            self._system.close()

    # Files.

    def _path(self, path: str) -> str:
        if self._closed:
            raise ValueError("the simulator is closed")
        return from_unicode(posixpath.normpath("/" + path.lstrip("/")))

    @contextmanager
    def _open(self, path: str, flags: int) -> Iterator[OpenFile]:
        with _as_os_error(path):
            file = self._system.filesystem.open(self._path(path), flags, threading.get_native_id())
            try:
                yield file
            finally:
                file.release()

    def read_bytes(self, path: str) -> bytes:
        """A pipe gives what it holds now: this never blocks."""
        with self._open(path, os.O_RDONLY) as file:
            return file.drain(threading.get_native_id())

    def read(self, path: str) -> str:
        return self.read_bytes(path).decode("utf-8", "surrogateescape")

    def _write(self, path: str, data: str | bytes | int, flags: int) -> None:
        if not isinstance(data, bytes):
            text = data if isinstance(data, str) else str(int(data))
            data = (text.removesuffix("\n") + "\n").encode("utf-8", "surrogateescape")
        with self._open(path, os.O_WRONLY | flags) as file:
            while data:
                data = data[file.write(data, threading.get_native_id()) :]

    def write(self, path: str, data: str | bytes | int = "") -> None:
        """`echo DATA > PATH`. Bytes are written as they are, with no newline added."""
        self._write(path, data, os.O_TRUNC)

    def append(self, path: str, data: str | bytes | int) -> None:
        """`echo DATA >> PATH`."""
        self._write(path, data, os.O_APPEND)

    def listdir(self, path: str = "") -> list[str]:
        with _as_os_error(path):
            entries = self._system.filesystem.readdir(self._path(path))
        return sorted(to_unicode(name) for name, _ in entries)

    def exists(self, path: str) -> bool:
        with suppress(KernelError):
            self._system.filesystem.getattr(self._path(path))
            return True
        return False

    def mkdir(self, path: str) -> None:
        with _as_os_error(path):
            self._system.filesystem.mkdir(self._path(path), threading.get_native_id())

    def rmdir(self, path: str) -> None:
        with _as_os_error(path):
            self._system.filesystem.rmdir(self._path(path), threading.get_native_id())

    # Time and events.

    def step(self, duration: str | float) -> None:
        """Run this much model time: seconds, or text such as "10ms"."""
        text = duration if isinstance(duration, str) else f"{round(duration * 1e9)}ns"
        self.write("sim/step", text)

    def events(
        self, name: str | None = None, *, instance: str | None = None, consume: bool = False
    ) -> Iterator[Event]:
        """What a buffer holds now, oldest first: every event, or those called `name`.

        `name` may be SYSTEM:NAME. With `consume`, the buffer is emptied, of other events too.
        """
        kernel = self._system.kernel
        with kernel.entered(), _as_os_error(f"instances/{instance}"):
            if instance is not None and from_unicode(instance) not in kernel.instances.named:
                raise KernelError(errno.ENOENT, "there is no such instance")
            source = kernel.instances.named[from_unicode(instance)] if instance else kernel.top
            buffers, printer = source.buffer.cpus, Printer(source, source.buffer)
            batches = Consumer(buffers).drain() if consume else iterate(buffers)
            wanted = {
                event.id: event
                for event in kernel.events.by_id.values()
                if name in (None, event.name, str(event))
            }
            return iter(
                [
                    parse(entry, event, printer)
                    for batch in batches
                    for entry in batch
                    if (event := wanted.get(entry[2][0] | entry[2][1] << 8))
                ]
            )

    # Other processes.

    def mount(self, directory: str | os.PathLike[str] | None = None) -> Path:
        """Mount it, until `close`, on `directory` or on a temporary one. Needs FUSE."""
        from tracefs.fuse.mount import Mount
        from tracefs.fuse.mountpoint import prepare

        self._path("")
        if directory is None:
            directory = tempfile.mkdtemp(prefix="tracefs-")
            self._mounts.callback(os.rmdir, directory)
        prepare(os.fspath(directory))
        self._mounts.enter_context(Mount(self._system.filesystem, directory))
        return Path(directory)

    def run(
        self,
        command: Sequence[str | os.PathLike[str]],
        *,
        check: bool = False,
        input: str | None = None,
        timeout: float | None = None,
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        private_net: bool = False,
    ) -> subprocess.CompletedProcess[str]:
        """Run a command as `tracefs run` does, but with this simulator, and capture its output.

        The arguments are those of subprocess.run. Needs FUSE, user namespaces and ptrace.
        """
        from tracefs.sandbox.sandbox import run

        self._path("")
        return run(
            self._system,
            command,
            check=check,
            input=input,
            timeout=timeout,
            cwd=cwd,
            env=env,
            private_net=private_net,
            capture_output=True,
            text=True,
        )
