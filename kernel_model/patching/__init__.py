"""Changing live kernel text: kprobes, ftrace call sites, jump labels, generated code."""
