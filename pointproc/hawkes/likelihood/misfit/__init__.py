"""Score tests of a process against events: whether it is wrong, in what, how much that matters, and what would help."""
