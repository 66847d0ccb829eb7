"""Dynamic ftrace."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kernel_model.kernel import Kernel


class Ftrace:
    def __init__(self, kernel: "Kernel") -> None:
        self._kernel = kernel
