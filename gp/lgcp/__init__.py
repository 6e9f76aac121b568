"""The log-Gaussian Cox process."""
