"""Requests to /v1/mixture."""

from typing import Annotated

from rareweak.statistics.precise import CATALOGUE
from rareweak_service.schemas.base import examples
from rareweak_service.schemas.common import NumbersOrBooleanRows, SiteNumbers, Tested, statistics_of
from rareweak_service.schemas.families import AnyFamily


class MixtureTestRequest(Tested):
    """Independent observations, in one of `values`, `rows` and `neg_log10_p`, and their family."""

    model_config = examples(
        {"family": {"kind": "normal"}, "values": [0.3, -1.2, 3.4, 0.8, 2.9, -0.1]},
        {"family": {"kind": "p_values"}, "neg_log10_p": [0.2, 412, 1.1]},
    )

    family: AnyFamily
    values: SiteNumbers | None = None
    """For a family whose observations are numbers."""
    rows: NumbersOrBooleanRows | None = None
    """For a family whose observations are vectors."""
    neg_log10_p: SiteNumbers | None = None
    """For `p_values`, in place of `values`."""
    statistics: Annotated[list[str], statistics_of(CATALOGUE)] | None = None
    """Which to report. The default is all, but for `hc_star` of `p_values`."""
