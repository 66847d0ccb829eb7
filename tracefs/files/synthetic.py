"""synthetic_events."""

from kernel_model.kernel import Kernel
from tracefs.files.node import Node
from tracefs.files.simple import CommandFile


def top_level_files(kernel: Kernel) -> dict[str, Node]:
    # The lambdas put off importing the implementation until the file is used.
    return {
        "synthetic_events": CommandFile(
            lambda: kernel.synthetic_events.listing(),
            lambda line: kernel.synthetic_events.run(line),
            truncate=lambda: kernel.synthetic_events.clear(),
        )
    }
