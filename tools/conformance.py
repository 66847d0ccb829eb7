"""Run Linux 6.12's ftrace selftests, unmodified, and compare with docs/conformance.md.

That page's table is the record: the run fails if any test fails, or if one that passes there does
not pass now. Such a test is reported, and is given one more try.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "conformance.md"

_ROW = re.compile(r"^\| `(\S+)` \| (\w+) \| (\w+) \|(.*)\|\n", re.MULTILINE)
_RESULT = re.compile(r"\[\d+\]( \(instance\) )? ?(.*?)\s*\t\[(\w+)\]")
_BAD = ("FAIL", "UNDEFINED", "MISSING")


class Row(NamedTuple):
    ours: str
    reference: str
    reason: str


def read_table() -> dict[str, Row]:
    return {test: Row(*rest) for test, *rest in _ROW.findall(PAGE.read_text())}


def write_table(results: dict[str, str]) -> None:
    def rewrite(match: re.Match[str]) -> str:
        test, ours, reference, reason = match.groups()
        ours = results.get(test, ours)
        return f"| `{test}` | {ours} | {reference} |{' ' if ours == 'PASS' else reason}|\n"

    PAGE.write_text(_ROW.sub(rewrite, PAGE.read_text()))


def run_suite(suite: Path, tests: list[str], logs: Path) -> Iterator[tuple[str, str]]:
    """Each test's result, as it comes. Some are run again in an instance, after all the others."""
    paths = [suite / "test.d" / test for test in tests]
    in_instance = re.compile("^#.*flags:.*instance", re.MULTILINE)
    again = [
        t for t, path in zip(tests, paths, strict=True) if in_instance.search(path.read_text())
    ]
    command = [sys.executable, "-m", "tracefs", "run", "--strict", "--private-net", "--"]
    command += [str(suite / "ftracetest"), "--logdir", str(logs), *map(str, paths)]
    pending = [*tests, *again]
    environment = os.environ | {"LC_ALL": "C"}
    with subprocess.Popen(
        ["timeout", "-k", "5", "2400", *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        errors="replace",
        env=environment,
    ) as process:
        for line in process.stdout or ():
            if found := _RESULT.match(line):
                test = pending.pop(0)
                if found[2].split()[0] not in (suite / "test.d" / test).read_text():
                    sys.exit(f"ftracetest ran {found[2]!r} where {test} was expected")
                yield test, found[3]
    yield from ((test, "MISSING") for test in pending)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", nargs="*", help="run only these tests or folders, as in kprobe/")
    parser.add_argument("--update", action="store_true", help="write the results into the table")
    args = parser.parse_args()

    fetch = [str(ROOT / "tools" / "reference-files"), "ftracetest"]
    suite = Path(subprocess.check_output(fetch, text=True).strip())
    found = sorted(str(path.relative_to(suite / "test.d")) for path in suite.glob("test.d/**/*.tc"))
    tests = [test for test in found if test.startswith(tuple(args.prefix) or "")]
    if not tests:
        sys.exit("no test matches")
    table, unknown = read_table(), Row("-", "-", "")
    logs = Path(tempfile.mkdtemp(prefix="ftracetest-"))
    results: dict[str, str] = {}
    start = last = time.monotonic()

    print(f"{'':9} {'test':<68} {'ours':<12} Debian's 6.12")
    for test, result in run_suite(suite, tests, logs):
        is_repeat = test in results
        if not is_repeat or (results[test] == "PASS" and result != "PASS"):
            results[test] = result
        place = "instance" if is_repeat else f"{len(results)}/{len(tests)}"
        reference, now = table.get(test, unknown).reference, time.monotonic()
        print(f"{place:>9} {test:<68} {result:<12} {reference:<12} {now - last:5.1f} s", flush=True)
        last = now

    counts = Counter(results.values())
    reference_passes = sum(table.get(test, unknown).reference == "PASS" for test in tests)
    summary = ", ".join(f"{count} {result}" for result, count in counts.most_common())
    print(f"\n{summary} in {last - start:.0f} s. Debian's 6.12: {reference_passes} PASS.")
    if args.update:
        write_table(results)

    def is_worse(test: str, result: str) -> bool:
        return result in _BAD or table.get(test, unknown).ours == "PASS" != result

    # Some tests race real time, or look for a pid in text that may hold the same digits by chance.
    suspects = [test for test, result in results.items() if is_worse(test, result)]
    again = run_suite(suite, suspects, logs) if suspects else ()
    worse = {test for test, result in again if is_worse(test, result)}
    for test in suspects:
        second = "twice" if test in worse else "once, but passed when run again"
        print(f"{test}: {results[test]} {second}; logs are in {logs}", file=sys.stderr)
    return bool(worse)


if __name__ == "__main__":
    sys.exit(main())
