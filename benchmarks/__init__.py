"""Side-by-side measurements of speed and accuracy. Run `python -m benchmarks`."""
