"""Helpers that know nothing of events."""
