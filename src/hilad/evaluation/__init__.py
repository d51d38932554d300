"""Data sets, the simulated analyst, its measures, and the paper's experiments."""
