"""How an event's influence is spread over time."""
