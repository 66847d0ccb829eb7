"""Inputs with which the fuzzer once did harm, and the seeds that it starts from."""

from pathlib import Path

import pytest

from stress.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_and_findings_do_no_harm(name):
    target = TARGETS[name]()
    findings = sorted(Path(__file__).parent.glob(f"findings/{name}/*"))
    assert target.seeds
    for data in [*target.seeds, *(path.read_bytes() for path in findings)]:
        target.run(data)
