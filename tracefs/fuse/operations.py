"""libfuse's operations, each a thin call into the Filesystem.

The methods take libfuse's C arguments as they come, and are named as in struct fuse_operations.
What is missing is missing on purpose. Once told that there is no `flush` or `getxattr`, the host's
kernel stops asking, which saves a round trip on every close and every write.
"""

import ctypes
import errno
import itertools
import os
import select
import signal
import stat
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kernel_model.errors import KernelError
from tracefs.files.node import is_write
from tracefs.fuse import libfuse
from tracefs.fuse.mountpoint import UNMOUNT_IOCTL, UNMOUNT_REPLY
from tracefs.fuse.poll import Pollers
from tracefs.fuse.session import Session
from tracefs.vfs import Attributes, Filesystem, OpenFile

PAGE_SIZE = 4096
NAME_MAX = 255

#: What tracefs answers, whatever the arguments.
_FIXED_ANSWERS = {
    "create": errno.EACCES,
    "mknod": errno.EPERM,
    "unlink": errno.EPERM,
    "rename": errno.EPERM,
    "symlink": errno.EPERM,
    "link": errno.EPERM,
    "fsync": errno.EINVAL,
    "truncate": 0,
    "ftruncate": 0,
    "utimens": 0,
    "listxattr": 0,
}

_IOC_WRITE, _IOC_READ = 1 << 30, 1 << 31
_NO_ID = 0xFFFFFFFF

_ENDING_SIGNALS = signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGKILL, signal.SIGTERM


def wire_errno(code: int) -> int:
    """The nearest errno that FUSE can carry.

    The kernel rejects a reply with one of its internal errnos (512 and up, such as ENOTSUPP), which
    leaves the caller waiting for good. It takes ENOSYS to mean that it should never ask again.
    """
    if code == errno.ENOSYS or code >= 512:
        return errno.EOPNOTSUPP
    return code if code > 0 else errno.EIO


class Operations:
    def __init__(
        self,
        filesystem: Filesystem,
        session: Session,
        *,
        on_init: Callable[[], None],
        on_unmount: Callable[[], int],
    ) -> None:
        self._fs = filesystem
        self._session = session
        self._on_init = on_init
        self._on_unmount = on_unmount
        self._handles = itertools.count(1)
        self._files: dict[int, OpenFile] = {}
        self._directories: dict[int, str] = {}
        self._pollers = Pollers(filesystem.kernel.lock, self._readable)
        self._stats: dict[Attributes, bytes] = {}
        self._mounted_at = int(time.time())

    def table(self) -> libfuse.OperationTable:
        # Without these flags a blocked read holds a lock on its path, and rmdir waits for it.
        table = libfuse.OperationTable(flag_nopath=1, flag_nullpath_ok=1)
        for name, prototype, *_ in libfuse.OPERATIONS:
            if name in _FIXED_ANSWERS:
                setattr(table, name, prototype(lambda *_, code=_FIXED_ANSWERS[name]: -code))
            elif hasattr(self, name):
                setattr(table, name, prototype(self._guarded(getattr(self, name))))
        return table

    def close(self) -> None:
        """Close what the clients left open."""
        self._pollers.close()
        while self._files:
            self._guarded(self._files.popitem()[1].release)()

    def _guarded(self, operation: Callable[..., int | None]) -> Callable[..., int]:
        def guarded(*arguments: Any) -> int:
            try:
                return operation(*arguments) or 0
            except KernelError as error:
                return -wire_errno(error.errno)
            except BaseException:
                self._log_bug(operation.__name__)
                return -errno.EIO

        return guarded

    def _log_bug(self, operation: str) -> None:
        report = f"BUG: unexpected exception in {operation}\n{traceback.format_exc().rstrip()}"
        with suppress(Exception), self._fs.kernel.lock:  # the caller must be answered regardless
            self._fs.kernel.log.write(report.encode(errors="replace").decode("latin-1"))

    def init(self, connection: Any) -> None:
        connection[0].want |= libfuse.FUSE_CAP_IOCTL_DIR
        self._on_init()

    # Names and attributes

    def getattr(self, path: bytes, result: int) -> None:
        self._copy_stat(self._fs.getattr(path.decode("latin-1")), result)

    def fgetattr(self, _path: None, result: int, info: Any) -> None:
        try:
            attributes = self._fs.getattr(self._files[info[0].fh].path)
        except KernelError:  # an open file outlives its name
            attributes = Attributes(stat.S_IFREG, self._fs.uid, self._fs.gid)
        self._copy_stat(attributes, result)

    def _copy_stat(self, attributes: Attributes, result: int) -> None:
        image = self._stats.get(attributes)
        if image is None:
            if len(self._stats) > 256:
                self._stats.clear()
            mode, uid, gid, size = attributes
            fields = libfuse.Stat(st_mode=mode, st_uid=uid, st_gid=gid, st_size=size)
            fields.st_nlink = 1  # for a directory: "do not count on it"
            fields.st_blksize = PAGE_SIZE
            for timespec in fields.st_atimespec, fields.st_mtimespec, fields.st_ctimespec:
                timespec.tv_sec = self._mounted_at
            image = self._stats[attributes] = bytes(fields)
        libfuse.copy(result, image, len(image))

    def access(self, path: bytes, mask: int) -> int:
        """The mount's owner is the model's root. With allow_other the host's kernel decides."""
        mode = self._fs.getattr(path.decode("latin-1")).mode
        return -errno.EACCES if mask & os.X_OK and stat.S_ISREG(mode) and not mode & 0o111 else 0

    def chmod(self, path: bytes, mode: int) -> None:
        self._fs.chmod(path.decode("latin-1"), mode)

    def chown(self, path: bytes, uid: int, gid: int) -> None:
        self._fs.chown(path.decode("latin-1"), *(-1 if id == _NO_ID else id for id in (uid, gid)))

    def statfs(self, _path: bytes, result: Any) -> None:
        result[0].f_bsize = result[0].f_frsize = PAGE_SIZE
        result[0].f_namemax = NAME_MAX

    # Directories

    def mkdir(self, path: bytes, _mode: int) -> None:
        self._fs.mkdir(path.decode("latin-1"), self._session.request.pid)

    def rmdir(self, path: bytes) -> None:
        self._fs.rmdir(path.decode("latin-1"), self._session.request.pid)

    def opendir(self, path: bytes, info: Any) -> None:
        name = path.decode("latin-1")
        self._fs.getattr(name)  # the host's kernel may remember a directory that is gone
        info[0].fh = handle = next(self._handles)
        self._directories[handle] = name

    def readdir(self, _path: None, buffer: int, fill: Any, _offset: int, info: Any) -> None:
        entries = self._fs.readdir(self._directories[info[0].fh])
        kinds = {kind: libfuse.Stat(st_mode=kind) for kind in (stat.S_IFDIR, stat.S_IFREG)}
        for name, kind in (".", stat.S_IFDIR), ("..", stat.S_IFDIR), *entries:
            fill(buffer, name.encode("latin-1"), kinds[kind], 0)

    def releasedir(self, _path: None, info: Any) -> None:
        del self._directories[info[0].fh]

    # Open files

    def open(self, path: bytes, info: Any) -> None:
        info = info[0]
        file = self._fs.open(path.decode("latin-1"), info.flags, self._session.request.pid)
        info.direct_io = not file.mappable
        info.nonseekable = not file.handle.seekable  # or a shell's `read` would seek back
        info.fh = handle = next(self._handles)
        self._files[handle] = file

    def read(self, _path: None, buffer: int, size: int, offset: int, info: Any) -> int:
        info = info[0]
        file = self._files[info.fh]
        try:
            data = file.read(
                size,
                offset,
                self._session.request.pid,
                nonblock=bool(info.flags & os.O_NONBLOCK),  # as it is now, after any fcntl
                interrupted=self._interrupted,
            )
        finally:
            self._pollers.after_read(file)
        return _copy_out(buffer, size, data)

    def _interrupted(self) -> bool:
        """Asked only by a reader that is about to sleep."""
        self._session.step_aside()
        return bool(libfuse.interrupted())

    def write(self, _path: None, buffer: int, size: int, _offset: int, info: Any) -> int:
        data = ctypes.string_at(buffer, size)
        caller = self._session.request.pid
        return self._files[info[0].fh].write(data, caller, lambda: self._killed(caller))

    def _killed(self, caller: int) -> bool:
        """Asked only by a write that takes long. A signal such as SIGCHLD must not break it off."""
        if not self._interrupted():
            return False
        try:
            with open(f"/proc/{caller}/status", "rb") as status:
                masks = [line.split()[1] for line in status if line[3:7] == b"Pnd:"]
        except OSError:
            return True
        return any(int(mask, 16) >> (signo - 1) & 1 for mask in masks for signo in _ENDING_SIGNALS)

    def release(self, _path: None, info: Any) -> None:
        """The kernel ignores a refusal here, as Linux's close() does."""
        file = self._files.pop(info[0].fh)
        self._pollers.forget(file)
        file.release()

    def poll(self, _path: None, info: Any, handle: int | None, events: Any) -> None:
        file = self._files[info[0].fh]
        if self._pollers.poll(file, handle):
            events[0] |= select.POLLIN | select.POLLRDNORM
        if is_write(file.flags):
            events[0] |= select.POLLOUT | select.POLLWRNORM

    def _readable(self, file: OpenFile) -> bool:
        try:
            return file.readable()
        except Exception:
            self._log_bug("poll")
            return True  # so that the poller wakes, reads and learns of the error

    def ioctl(self, _path: None, command: int, _arg: int, info: Any, flags: int, data: int) -> int:
        request = self._session.request
        size = command >> 16 & 0x3FFF
        if flags & libfuse.FUSE_IOCTL_DIR:
            if command != UNMOUNT_IOCTL:
                return -errno.ENOTTY
            if request.uid not in (0, os.getuid()):
                return -errno.EPERM
            _copy_out(data, size, UNMOUNT_REPLY.pack(self._on_unmount()))
            return 0
        file = self._files[info[0].fh]
        argument = ctypes.string_at(data, size) if command & _IOC_WRITE else b""
        reply = file.ioctl(command, argument, request.pid)
        if command & _IOC_READ:
            _copy_out(data, size, reply.ljust(size, b"\0"))
        if file.mappable:
            self._session.invalidate(request.nodeid)
        return 0


def _copy_out(buffer: int, size: int, data: bytes) -> int:
    if len(data) > size:
        raise ValueError(f"{len(data)} bytes for a buffer of {size}")
    libfuse.copy(buffer, data, len(data))
    return len(data)
