"""kprobe_events and kprobe_profile."""

from kernel_model.kernel import Kernel
from tracefs.files.node import Node
from tracefs.files.simple import CommandFile, TextFile


def top_level_files(kernel: Kernel) -> dict[str, Node]:
    # The lambdas put off importing the implementation until a file is used.
    return {
        "kprobe_events": CommandFile(
            lambda: kernel.dyn_events.listing("kprobe"),
            lambda line: kernel.probe_events.run_kprobe_command(line),
            truncate=lambda: kernel.dyn_events.clear("kprobe"),
        ),
        "kprobe_profile": TextFile(lambda: kernel.probe_events.profile()),
    }
