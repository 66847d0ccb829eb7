"""The tracer: ring buffers, events, probes, filters, triggers, tracers and output."""
