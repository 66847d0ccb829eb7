"""Save what a tracing directory's buffer holds as Trace Event JSON, for ui.perfetto.dev.

The buffer is not consumed. The directory may be a simulator's, an instance's or a real kernel's.
"""

import argparse
import sys
from pathlib import Path

from tracefs.export.source import read_trace
from tracefs.export.timeline import write_timeline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="TRACING_DIR")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="- for stdout")


def run(args: argparse.Namespace) -> int:
    lines = read_trace(args.directory)
    if args.output == "-":
        write_timeline(lines, sys.stdout)
        return 0
    with open(args.output, "w", encoding="ascii") as file:
        count = write_timeline(lines, file)
    print(f"{args.output}: {count} records", file=sys.stderr)
    return 0
