"""Probe events: kprobes, return probes, fprobes, tracepoint probes and event probes."""
