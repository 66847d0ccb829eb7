"""Linux's tracing directory, simulated."""
