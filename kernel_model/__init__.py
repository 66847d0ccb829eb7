"""The emulated kernel and its tracer. Internal: the public API is `tracefs`."""
