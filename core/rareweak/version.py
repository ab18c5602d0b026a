"""The version of the distribution, which every result records."""

__version__ = "0.2.0"
