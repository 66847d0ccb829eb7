"""Unmount a simulated tracing directory and end its daemon, even if the mount is in use."""

import argparse
import os

from tracefs.fuse.mountpoint import unmount


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR", help="where `tracefs mount` mounted it")


def run(args: argparse.Namespace) -> int:
    unmount(os.path.realpath(args.directory))
    return 0
