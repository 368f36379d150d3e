"""The benchmarks of `vil-nav bench`."""
