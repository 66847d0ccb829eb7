"""Workloads."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kernel_model.kernel import Kernel


class Workloads:
    def __init__(self, kernel: "Kernel") -> None:
        self._kernel = kernel

    def select(self, name: str) -> None:
        """A shipped name, the path of a file, or "none"."""
