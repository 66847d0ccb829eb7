"""An event's `trigger` and `hist` files."""

from kernel_model.tracing.event_file import EventFile
from tracefs.files.filters import single_command
from tracefs.files.node import File
from tracefs.files.simple import TextFile, lines


def trigger(file: EventFile) -> File:
    def show() -> str:
        from kernel_model.tracing.triggers.event_triggers import COMMANDS

        listing = lines(filter(None, (trigger.describe() for trigger in file.triggers.triggers)))
        return listing or f"# Available triggers:\n# {' '.join(COMMANDS)}\n"

    return TextFile(
        show,
        lambda text: file.triggers.run(single_command(text)),
        truncate=lambda: file.triggers.truncate(),
    )


def hist(file: EventFile) -> File:
    return TextFile(lambda: "\n\n".join(trigger.render() for trigger in file.triggers.hists))
