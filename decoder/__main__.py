"""python -m decoder selftest ELF"""

import argparse
import signal
import sys
from collections.abc import Sequence

from decoder.references import REFERENCES
from decoder.selftest import SelftestError, selftest

SHOWN = 50  # disagreements


class ProgressMeter:
    """A percentage on stderr: redrawn on a terminal, and a line per tenth anywhere else."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._shown = 0

    def __call__(self, done: int, total: int) -> None:
        step = done * (100 if self._terminal else 10) // total
        if step > self._shown:
            self._shown = step
            end = "\r" if self._terminal and done < total else "\n"
            print(f"{done * 100 // total:3}% of {total:,} bytes", end=end, file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m decoder")
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "selftest",
        help="compare the decoder with another disassembler",
        epilog="Exit status: 0 on agreement, 1 on disagreement, 2 if nothing could be compared.",
    )
    command.add_argument("elf", metavar="ELF", help="a 32- or 64-bit x86 ELF file")
    command.add_argument("--against", choices=REFERENCES, help="default: objdump, if installed")
    command.add_argument(
        "--section",
        action="append",
        default=[],
        metavar="NAME",
        help="may be repeated; default: every executable section",
    )
    args = parser.parse_args(argv)

    try:
        result = selftest(args.elf, args.against, ProgressMeter(), sections=args.section)
    except SelftestError as error:
        print(f"decoder: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    for disagreement in result.disagreements[:SHOWN]:
        print(disagreement)
    if len(result.disagreements) > SHOWN:
        print(f"... and {len(result.disagreements) - SHOWN:,} more")
    print(result)
    return 0 if result.ok else 1 if result.disagreements else 2


if __name__ == "__main__":
    sys.exit(main())
