"""Statistics by name, the kernels that compute them, and their nulls for independent p-values."""

from rareweak.statistics.registry import SiteEvidence, register

__all__ = ["SiteEvidence", "register"]
