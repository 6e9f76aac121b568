"""What every model is and returns."""
