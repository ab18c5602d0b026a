"""Rejection rates with the null model refitted, on rare variants that follow a covariate."""

import pytest

from tests.cohorts.studies import STUDIES, answers
from tests.support import assert_level

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("traits", "within"), [(8, 1.55), pytest.param(100, 1.2, marks=pytest.mark.long)]
)
@pytest.mark.parametrize("name", STUDIES)
def test_level_and_power(name, traits, within):
    def p_values(traits, genes, effect):
        found = answers(STUDIES[name], 1, traits, genes, effect, draws=199, smallest_p=1)
        return [answer.combined.p_value for answer in found]

    signal = p_values(20, 1, 3) if "1000" in name else p_values(1, 20, 3)
    # Many of these genes have a few carriers, and so few possible p-values.
    assert_level(p_values(traits, 125, 0), signal=signal, at_least=0.5, within=within)
