"""The parts of tools/benchmarks/serving."""
