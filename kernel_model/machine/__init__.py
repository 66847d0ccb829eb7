"""The machine: the guest image, its memory, CPUs, tasks, modules and workloads."""
