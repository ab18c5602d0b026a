"""Timings beside the fastest peers, on one core, as ratios from one run."""
