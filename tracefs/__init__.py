"""Linux's tracing directory, simulated.

The public Python API is `Simulator`, `Event`, and the fixture in `tracefs.pytest_plugin`.
Everything else in this package, and all of `kernel_model`, may change.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tracefs.event import Event
    from tracefs.simulator import Simulator

__all__ = ["Event", "Simulator"]


def __getattr__(name: str) -> object:
    """Import on first use: every command and every pytest run imports this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tracefs import simulator

    return getattr(simulator, name)
