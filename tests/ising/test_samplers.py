"""Each sampler and each move, against enumeration or a closed form."""

import numpy as np
import pytest

from rareweak import MixingError, ising
from rareweak.calibration.seeds import PILOT, SeedSequence
from rareweak.compiled.streams import lane_stream
from rareweak.ising.chains import bounding
from rareweak.ising.chains.certified import certified_chains
from rareweak.ising.chains.clusters import swendsen_wang
from rareweak.ising.chains.moves import Moves
from rareweak.ising.chains.perfect import PerfectStart
from rareweak.ising.chains.tempering import tempered_chains
from rareweak.ising.drawing import draw_spins
from rareweak.ising.exact.auxiliary import Auxiliary
from rareweak.ising.exact.band import Band
from rareweak.ising.exact.enumeration import Enumeration
from rareweak.ising.exact.symmetric import Symmetric
from rareweak.ising.spins import pack, unpack
from rareweak.ising.statistics import Statistics
from tests.ising import hard_models, naive
from tests.support import assert_frequencies

N = 8
COMPLETE = 1 - np.eye(N)


def unfrustrated(rng, scale):
    gauge = rng.choice([-1, 1], N)
    q = np.abs(naive.random_couplings(rng, N, scale, width=3)) * np.outer(gauge, gauge)
    return q, gauge * rng.choice([0, 0.1], N)


def two_frozen_blocks(rng):
    """Sweeps cannot turn a block over, and its mixed field grounds every cluster."""
    return np.kron(np.eye(2), 1 - np.eye(4)) * 3, np.array([2, -2, 2, -1.7, 2, -2, 2, -2.4])


def frustrated(scale, width=None):
    return lambda rng: (naive.random_couplings(rng, N, scale, width), rng.normal(0, 0.4, N))


def uniform(theta, field=None):
    return lambda rng: (COMPLETE * theta / N, np.full(N, field or rng.normal(0, 0.4, N)))


def chains(model, statistics):
    return certified_chains(model, Moves.of(model), statistics)


def tempering(model, statistics):
    return tempered_chains(Moves.of(model), statistics)


SAMPLERS = [
    ("counts", uniform(-1.5, field=0.3), lambda model, _: Symmetric(model)),
    ("counts", uniform(2, field=0.1), lambda model, _: Symmetric(model)),
    ("enumeration", frustrated(0.5), lambda _, statistics: Enumeration(statistics)),
    ("auxiliary", uniform(1e-6), lambda model, _: Auxiliary(model)),
    ("auxiliary", uniform(1.5), lambda model, _: Auxiliary(model)),
    ("auxiliary", uniform(300), lambda model, _: Auxiliary(model)),
    ("band", frustrated(0.7, width=2), lambda model, _: Band.find(model)),
    ("band", frustrated(0.4, width=7), lambda model, _: Band.find(model)),
    ("gibbs", frustrated(1e-4), chains),
    ("gibbs", frustrated(0.25), chains),
    ("gibbs", uniform(-0.9), chains),
    ("gibbs_cluster", lambda rng: unfrustrated(rng, 1.5), chains),
    ("tempering", frustrated(0.6), tempering),
    ("tempering", two_frozen_blocks, tempering),
]


def assert_law(spins, q, field, efficiency=1.0):
    counts = np.bincount(naive.state_numbers(spins), minlength=2 ** len(q))
    assert_frequencies(counts, naive.probabilities(q, field), efficiency)


@pytest.mark.parametrize(("name", "case", "build"), SAMPLERS)
def test_sampler_against_enumeration(rng, name, case, build):
    q, field = case(rng)
    model = ising.from_matrix(q, field=field)
    statistics = Statistics.of(model, field)
    spins, quality = draw_spins(build(model, statistics), statistics, 100_000, SeedSequence(1))
    assert (quality.sampler, quality.certified) == (name, name != "tempering")
    assert quality.efficiency > 0.6
    assert_law(spins, q, field, quality.efficiency)


def rows_of(words):
    spins = np.empty((64, len(words)), dtype=np.int8)
    unpack(words, spins)
    return spins


def test_coupling_from_the_past_is_exact_before_any_move(rng):
    q, field = unfrustrated(rng, 0.5)
    start = PerfectStart.find(
        Moves.of(ising.from_matrix(q, field=field)).with_clusters().bonds, rng, 1
    )
    stream = lane_stream(rng)
    draws = np.vstack([rows_of(start(rng, stream))[::32] for _ in range(6000)])
    assert_law(draws, q, field)


def test_a_frustrated_model_gets_no_perfect_start(rng):
    for q, field in [(-COMPLETE, 0), (np.eye(N, k=1) + np.eye(N, k=-1), [1, 0, 0, 0, 0, 0, 0, -1])]:
        bonds = Moves.of(
            ising.from_matrix(q + np.eye(N, k=1) / 9 + np.eye(N, k=-1) / 9, field=field)
        )
        assert PerfectStart.find(bonds.with_clusters().bonds, rng, 1) is None


def flows(rng, q, field, move):
    """Counts of (state before, state after) when `move` acts on exact draws."""
    before = rng.choice(2 ** len(q), 64 * 3000, p=naive.probabilities(q, field))
    blocks, stream = pack(naive.states(len(q))[before] > 0), lane_stream(rng)
    for words in blocks:
        move(words, stream)
    counts = np.zeros((2 ** len(q),) * 2)
    np.add.at(counts, (before, naive.state_numbers(np.vstack([rows_of(w) for w in blocks]))), 1)
    return counts


def assert_reversal(forward, backward):
    """The flow from a to b under one move equals the flow from b to a under the other."""
    totals = forward + backward.T
    seen = totals >= 10
    z = (forward - backward.T)[seen] / np.sqrt(totals[seen])
    assert np.abs(z).max() < 4.5


@pytest.mark.parametrize("clusters", [False, True])
def test_moves_obey_detailed_balance(rng, clusters):
    q, field = naive.random_couplings(rng, 4, 1.0), rng.normal(0, 0.4, 4)
    moves = Moves.of(ising.from_matrix(q, field=field))
    moves = moves.with_clusters() if clusters else moves
    forward, backward = (
        flows(rng, q, field, lambda words, stream, move=move: move(words, stream, 1))
        for move in (moves.advance, moves.advance_reversed)
    )
    assert_reversal(forward, backward)
    assert_frequencies(forward.sum(axis=0), naive.probabilities(q, field))
    if clusters:
        alone = flows(
            rng, q, field, lambda words, stream: swendsen_wang(moves.bonds, words, stream)
        )
        assert_reversal(alone, alone)
    else:
        with pytest.raises(AssertionError):  # so the check can tell a one-way sweep
            assert_reversal(forward, forward)


@pytest.mark.parametrize("coupling", [0.2, 0.3, 0.44, 0.6])
def test_lattice_energy_is_kaufmans(coupling):
    drawn = ising.sample(ising.lattice(4 * coupling, [32, 32]), 4000, seed=1)
    x = drawn.samples.reshape(-1, 32, 32)
    energy = (x * (np.roll(x, 1, 1) + np.roll(x, 1, 2))).sum(axis=(1, 2))
    assert drawn.calibration.certified
    assert drawn.calibration.effective_draws > 2500
    error = energy.std() / np.sqrt(drawn.calibration.effective_draws)
    assert abs(energy.mean() - naive.torus_energy(32, coupling)) < 4 * error


@pytest.mark.parametrize(
    ("theta", "gauged", "sampler"),
    [
        (1.4, False, "auxiliary"),
        (-0.7, False, "gibbs"),
        (-3, False, "tempering"),
        (0.6, True, "gibbs"),
    ],
)
def test_two_groups_of_a_large_complete_graph(theta, gauged, sampler):
    """With one group's spins turned over, Q is no longer uniform and goes through dense panels."""
    sizes, fields = (301, 100), (-0.1, 0.31)
    gauge = np.repeat([1, -1 if gauged else 1], sizes)
    q = theta / 401 * (np.outer(gauge, gauge) - np.eye(401))
    model = ising.from_matrix(q, field=gauge * np.repeat(fields, sizes))
    drawn = ising.sample(model, 10_000, seed=1)
    assert drawn.calibration.sampler == sampler
    ups = drawn.samples * gauge > 0
    law, efficiency = (
        naive.two_group_law(sizes, theta / 401, fields),
        drawn.calibration.effective_draws / 1e4,
    )
    assert_frequencies(np.bincount(ups[:, :301].sum(1), minlength=302), law.sum(1), efficiency)
    assert_frequencies(np.bincount(ups[:, 301:].sum(1), minlength=101), law.sum(0), efficiency)


def test_six_blocks_are_sampled_with_their_rare_mode(rng):
    model, _ = hard_models.six_blocks(rng, 1)
    assert bounding.burn_in(model, PILOT.generator(), 2048) is None
    drawn = ising.sample(model, 10_000, seed=1)
    ups = (drawn.samples.reshape(-1, 30) > 0).sum(axis=1)
    law = naive.two_group_law((30, 0), 2.5 / 30, (0.08, 0))[:, 0]
    assert_frequencies(np.bincount(ups, minlength=31), law, drawn.calibration.effective_draws / 1e4)


def test_two_clades_are_refused_rather_than_sampled_wrongly(rng):
    model, _ = hard_models.two_clades(rng, 1, n=400)
    with pytest.raises(MixingError, match="R-hat"):
        ising.sample(model, seed=1)
    assert ising.describe(model, critical_values=False).norms.spectral == pytest.approx(
        3.99, abs=0.01
    )
