"""Compiled loops: arrays in, arrays out, no state, no GIL."""
