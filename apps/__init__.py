"""Rumour applications and the command line."""
