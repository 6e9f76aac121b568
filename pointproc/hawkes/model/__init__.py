"""What a Hawkes process is: its parts and their parameters."""
