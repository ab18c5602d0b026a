"""Tests of a set of correlated z-scores, such as the variants of one gene."""

from rareweak.sets.operations import test
from rareweak.sets.results import SetsResult

__all__ = ["SetsResult", "test"]
