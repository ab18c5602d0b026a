"""Markov chains, 64 side by side, for models with no exact sampler."""
