"""Benchmarks, with the peers. `python -m benches --help` tells how to run them."""
