"""Histograms: tables that a `hist` trigger updates at each event, and the actions that follow.

    command → histogram (fields, expressions) → actions → table → output

Nothing here touches the machine: `triggers/hist.py` attaches a histogram to an event.
"""
