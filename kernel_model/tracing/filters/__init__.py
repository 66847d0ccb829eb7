"""Event filters: parsed into a branching program, and compiled into guest code."""
