"""Small runs that between them compile every kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rareweak import boundaries, cohorts, mixtures, power, scans, sets
from rareweak.calibration.options import TestOptions
from rareweak.cohorts.carriers import Carriers
from rareweak.ising.estimating import fit
from rareweak.ising.locating.operation import locate
from rareweak.ising.models import matrices, named
from rareweak.ising.models.model import Model
from rareweak.ising.operations import batch, sample, test
from rareweak.scans import score_panel

_SPLIT_ONCE: TestOptions = {"seed": 0, "draws": 1, "smallest_p": 0.05}
_ONE_CELL: dict[str, Any] = {"causal": [1], "replicates": 1, "seed": 0}


def warm_up_steps() -> list[Callable[[], object]]:
    """Each step takes a few seconds the first time, and then loads its kernels from disk."""
    field = np.linspace(-1, 1, 24)
    models: list[Callable[[], Model]] = [
        partial(named.cycle, 1.0, n=24),
        partial(named.cycle, 1.0, n=24, field=field),
        partial(named.curie_weiss, 1.0, n=24),
        partial(named.curie_weiss, 1.0, n=24, field=field),
        partial(named.regular, 3.0, 16, n=24),
        _two_unequal_modes,
    ]
    mixture = partial(mixtures.test, np.linspace(-2, 3, 50), mixtures.Normal(), seed=0, draws=64)
    return [
        *(partial(_exercise, build) for build in models),
        partial(boundaries.from_rate_table, [0, 1], [0, 1]),
        partial(power.of_ising, named.independent(n=24), signals=[2], strengths=[1], seed=0),
        mixture,
        partial(mixtures.p_value, "berk_jones", 1000, 50),
        partial(mixture, calibration="simulation"),
        partial(sets.test, [9, 0], [[1, 0.5], [0.5, 1]], **_SPLIT_ONCE),
        *_panel_steps(),
        *_cohort_steps(),
        lambda: test(np.ones(24), models[1](), **_SPLIT_ONCE),
        partial(fit, np.tri(24)),
        partial(_exercise, partial(named.lattice, 0.4, [32, 32])),
        lambda: locate(
            field > 0, named.cycle(n=24, unknown=["theta"]), neighbourhoods={"radii": [1]}, draws=1
        ),
    ]


def _panel_steps() -> list[Callable[[], object]]:
    """A small and a large set of scores, with a panel of hard calls and one of dosages."""
    panel = np.random.default_rng(0).binomial(2, 0.4, (20, 40))
    run = partial(scans.of_scores, np.ones(40), {"few": range(2), "many": range(40)}, seed=0)
    of_bed = partial(score_panel.bed_calls, np.zeros((1, 1), np.uint8), 1)
    return [partial(run, panel=panel), partial(run, panel=panel / 2), of_bed]


def _cohort_steps() -> list[Callable[[], object]]:
    """Rare and common sites, with missing calls, against each kind of null."""
    rng = np.random.default_rng(0)
    x = rng.binomial(2, [0.01, 0.02, 0.4], (400, 3)).astype(np.float64)
    trait, covariates = x.sum(axis=1) + rng.normal(size=400), rng.normal(size=(400, 1))
    x[:40, 1:] = np.nan
    labels, strata = trait > 1, np.arange(400) % 2
    run = partial(cohorts.test, **_SPLIT_ONCE)
    return [
        partial(run, x, labels, strata=strata),
        partial(run, x[:, :1], labels),
        partial(run, x, labels, covariates=covariates),
        partial(run, x[:, :1], labels, covariates=covariates),
        partial(run, x / 2, trait=trait),
        partial(power.of_cohort, [0.1], cases=9, controls=9, odds_ratios=[2], **_ONE_CELL),
        partial(Carriers.of_packed, np.zeros((1, 1), np.uint64), 2),
    ]


def _exercise(build: Callable[[], Model]) -> None:
    model = build()
    batch(sample(model, seed=0).samples, model, seed=0, draws=64, smallest_p=1)


def _two_unequal_modes() -> Model:
    """Two frustrated blocks in mixed fields, which only parallel tempering samples."""
    block = np.full((16, 16), 0.25) - np.eye(16) / 4
    block[0, 1] = block[1, 0] = -0.1
    return matrices.from_matrix(np.kron(np.eye(2), block), field=np.tile([0.6, -0.55], 16))
