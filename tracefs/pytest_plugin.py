"""The `tracefs` fixture: a fresh simulator for each test.

    @pytest.mark.tracefs(deterministic=True, cpus=4)    # optional: Simulator's arguments
    def test_probe(tracefs): ...

When a test fails, its report shows the simulator's error_log and sim/dmesg.
"""

from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tracefs.simulator import Simulator

_SIMULATOR: "pytest.StashKey[Simulator]" = pytest.StashKey()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "tracefs(**arguments): how to boot the tracefs fixture")


@pytest.fixture
def tracefs(request: pytest.FixtureRequest) -> Iterator["Simulator"]:
    """A tracefs.Simulator that belongs to this test alone."""
    from tracefs.simulator import Simulator

    markers = reversed(list(request.node.iter_markers("tracefs")))  # the closest wins
    arguments = {key: value for marker in markers for key, value in marker.kwargs.items()}
    with Simulator(**arguments) as simulator:
        request.node.stash[_SIMULATOR] = simulator
        yield simulator
        del request.node.stash[_SIMULATOR]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    simulator = item.stash.get(_SIMULATOR, None)
    if simulator and report.failed:
        with suppress(ValueError):  # the test closed it
            logs = [f"instances/{name}/error_log" for name in simulator.listdir("instances")]
            for path in "error_log", *logs, "sim/dmesg":
                if text := simulator.read_bytes(path):
                    report.sections.append((f"tracefs {path}", text.decode(errors="replace")))
    return report
