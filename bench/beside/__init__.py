"""The benchmarks that bench/run.py runs."""
