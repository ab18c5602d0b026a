"""Ising models: their one representation, and the ways to specify one."""
