"""A process against data: the likelihood, its derivatives, and what it says of each event."""
