"""From a process to its future."""
