"""From options and data to a process."""
