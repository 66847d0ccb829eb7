"""Files."""

from kernel_model.kernel import Kernel
from tracefs.files.node import Node


def top_level_files(kernel: Kernel) -> dict[str, Node]:
    return {}


def sim_files(kernel: Kernel) -> dict[str, Node]:
    return {}
