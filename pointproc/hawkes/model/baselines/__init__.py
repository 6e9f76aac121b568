"""How the rate of immigrants, the events that no other event caused, varies with time."""
