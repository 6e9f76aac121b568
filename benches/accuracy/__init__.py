"""The default fit beside plain maximum likelihood, on simulated data."""
