"""The benchmark: `python -m tests.benchmarks [section ...]`. docs/performance.md has the method."""
