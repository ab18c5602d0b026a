"""Tests of a set of correlated z-scores, such as the variants of one gene."""

from rareweak.sets.operations import test

__all__ = ["test"]
