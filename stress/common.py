"""A daemon to abuse."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TRACEFS = [sys.executable, "-m", "tracefs"]

#: Anything that takes longer than this, in seconds, is a hang.
PATIENCE = 30


class Failure(Exception):
    pass


def check(condition: object, message: str) -> None:
    if not condition:
        raise Failure(message)


def wait_for(process: subprocess.Popen[bytes], what: str) -> int:
    try:
        return process.wait(PATIENCE)
    except subprocess.TimeoutExpired:
        process.kill()
        raise Failure(f"{what} hangs") from None


def start_daemon(directory: Path, *options: str) -> subprocess.Popen[bytes]:
    daemon = subprocess.Popen([*TRACEFS, "mount", *options, directory])
    deadline = time.monotonic() + PATIENCE
    while not os.path.exists(directory / "tracing_on"):
        check(daemon.poll() is None and time.monotonic() < deadline, "the mount does not answer")
        time.sleep(0.02)
    return daemon


@contextmanager
def mounted(*options: str) -> Iterator[tuple[Path, int]]:
    """The directory, and the daemon's pid."""
    with tempfile.TemporaryDirectory(prefix="stress-") as name:
        daemon = start_daemon(Path(name), *options)
        try:
            yield Path(name), daemon.pid
        finally:
            daemon.terminate()
            wait_for(daemon, "the daemon")


def check_log(directory: Path) -> None:
    log = (directory / "sim/dmesg").read_text(errors="replace")
    if found := re.search("Traceback|Oops|BUG|panic", log):
        raise Failure(log[max(0, found.start() - 200) : found.end() + 3000])
