"""Synthetic events: events that a user defines and that histograms generate."""

from kernel_model.tracing.synthetic.events import SyntheticEvents

__all__ = ["SyntheticEvents"]
