"""Probe events."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kernel_model.kernel import Kernel


class ProbeEvents:
    def __init__(self, kernel: "Kernel") -> None:
        self._kernel = kernel

    def create(self, command: str) -> None:
        """A line of dynamic_events that is neither a removal nor a synthetic event."""
        raise NotImplementedError
