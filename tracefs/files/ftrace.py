"""Files."""

from kernel_model.kernel import Kernel
from kernel_model.tracing.instance import Instance
from tracefs.files.node import Node


def top_level_files(kernel: Kernel) -> dict[str, Node]:
    return {}


def instance_files(instance: Instance) -> dict[str, Node]:
    return {}
