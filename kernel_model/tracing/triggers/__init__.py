"""Triggers: commands that run when an event occurs and their condition holds."""
