import numpy as np
import pytest
from scipy import linalg, stats

from rareweak import WorkLimitError, ising, sets
from rareweak.calibration.splitting import particles
from rareweak.ising.choice import null_for_tests
from rareweak.ising.spins import unpack
from rareweak.ising.statistics import spec_for
from tests.splitting.cases import CASES, FORCED, accuracy
from tests.support import every_p

STRONG = np.append(6.5, np.zeros(9))
AR1 = linalg.toeplitz(0.5 ** np.arange(10))


@pytest.mark.parametrize("name", CASES)
def test_estimates_are_within_a_factor_of_two(name):
    count, near, _ = accuracy(CASES[name], range(2))
    assert count >= 4
    assert near >= 0.95


def test_bounds_that_meet_leave_room_for_rounding():
    assert accuracy(CASES["One site of five carriers, 1% cases"], range(1))[2] == 1


@pytest.mark.long
@pytest.mark.parametrize("name", CASES)
def test_intervals_cover_the_truth(name):
    _, near, covered = accuracy(CASES[name], range(60))
    assert near >= 0.95
    assert covered >= 0.9


def test_it_takes_over_only_where_draws_run_short():
    found = every_p(sets.test(np.append(4.6, np.zeros(39)), np.eye(40), seed=1, **FORCED))
    assert found["min_p"].method == found["combined"].method == "splitting"
    assert found["min_p"].interval.low < found["min_p"].p_value < found["min_p"].interval.high
    assert found["min_p"].interval.high < 4 * found["min_p"].interval.low
    assert not found["min_p"].at_floor
    assert sets.test(STRONG / 2, AR1, seed=1).combined.method == "simulation"


def test_combined_is_refined_with_its_best_member():
    """Counted from draws, a p-value of 0.001 would rest on the best few of them."""
    z = np.append(4.0, np.full(9, 0.5))
    truth = sets.test(z, independent=True).combined.p_value
    results = [sets.test(z, np.eye(10), seed=seed, **FORCED) for seed in range(12)]
    refined = [each.combined for each in results if each.statistics["min_p"].method == "splitting"]
    assert truth > 8e-4
    assert len(refined) >= 9
    assert all(each.method == "splitting" for each in refined)
    assert np.mean([each.p_value for each in refined]) == pytest.approx(truth, rel=0.1)


@pytest.mark.parametrize("smallest_p", [1e-7, 1e-12])
def test_it_stops_at_the_floor(smallest_p):
    for found in every_p(sets.test(1e5 + STRONG, AR1, seed=1, smallest_p=smallest_p)).values():
        assert (found.p_value, found.at_floor, found.interval.low) == (smallest_p, True, 0)


def test_it_can_be_turned_off():
    found = sets.test(STRONG, AR1, seed=1, smallest_p=1).statistics["min_p"]
    assert (found.p_value, found.at_floor, found.method) == (1e-4, True, "simulation")


def test_its_time_counts_towards_the_limit(configure):
    configure(max_seconds=0.02)
    with pytest.raises(WorkLimitError, match="smallest_p"):
        sets.test(STRONG, AR1)


def test_a_rows_answer_depends_on_neither_other_rows_nor_threads(configure):
    model = ising.regular(0.5, 6, n=400, field=0.05)
    rows = np.arange(400) < np.array([[275], [300], [200]])
    configure(threads=2, cache_bytes=0)
    together = ising.batch(rows, model, seed=4).rows[0]
    configure(threads=1)
    assert together.combined.method == "splitting"
    assert every_p(together) == every_p(ising.test(rows[0], model, seed=4))


def test_a_phase_that_moves_cannot_reach_gives_the_simulation_bound():
    """Small steps from the +1 phase would put the tail of the other at a far smaller number."""
    model, x = ising.curie_weiss(2, n=200, field=0.05), np.zeros(200)
    options = {"seed": 1, "alternative": "less"}
    truth = ising.test(x, model, **options).statistics["magnetization"].p_value
    found = ising.test(x, model, **options, **FORCED).statistics["magnetization"]
    assert 1e-12 < truth < 1e-4
    assert (found.method, found.at_floor, found.p_value) == ("simulation", True, 1e-4)


def test_rare_sites_that_come_together_give_the_simulation_bound():
    q = np.zeros((12, 12))
    q[:4, :4] = 1.5 * (1 - np.eye(4))
    model = ising.from_matrix(q, field=np.repeat([-2, 0], [4, 8]))
    x = np.arange(12) < 4
    assert ising.test(x, model, seed=1, **FORCED).statistics["hc_star"].method == "simulation"


def test_held_out_rows_are_never_split(rng):
    found = sets.test(STRONG, null_scores=rng.normal(size=(99, 10))).statistics["min_p"]
    assert (found.method, found.p_value, found.at_floor) == ("held_out", 0.01, True)


def test_the_move_of_spins_is_reversible(rng):
    """Under the model, a step from a to b is as frequent as one from b to a."""
    q = np.array([[0, 0.8, -0.5], [0.8, 0, 0.3], [-0.5, 0.3, 0]])
    walk = null_for_tests(ising.from_matrix(q, field=[0.3, -0.2, 0.1])).markov_kernel(
        spec_for("greater")
    )
    before = walk.start(rng, 4000)

    def codes(states):
        spins = np.empty((len(states), 64, 3), dtype=np.int8)
        for words, block in zip(states, spins, strict=True):
            unpack(words, block)
        return (spins.reshape(-1, 3) > 0) @ [1, 2, 4]

    moves = np.bincount(8 * codes(before) + codes(walk.move(before, 0.6, rng))).reshape(8, 8)
    there, back = moves[np.triu_indices(8, 1)], moves.T[np.triu_indices(8, 1)]
    assert there.sum() > 10_000
    assert ((there - back) ** 2 / np.maximum(there + back, 1)).sum() < stats.chi2.isf(1e-4, 28)


@pytest.mark.parametrize("shape", [(3, 5), (3, 5, 64)])
def test_copying_particles(rng, shape):
    def rows(states):
        if states.ndim == 2:
            states = (states[..., None] >> np.arange(64, dtype=np.uint64)) & 1
        return states.transpose(0, 2, 1).reshape(-1, 5)

    old, new = rng.integers(2**63, size=(2, *shape)).astype(np.uint64 if len(shape) == 2 else "f4")
    picks, accepted = rng.integers(192, size=128), rng.random(192) < 0.5
    assert np.array_equal(rows(particles.chosen(old, picks)), rows(old)[picks])
    expected = np.where(accepted[:, None], rows(new), rows(old))
    particles.accept(old, new, np.packbits(accepted, bitorder="little").view(np.uint64), old)
    assert np.array_equal(rows(old), expected)


def test_a_lucky_draw_does_not_hide_a_smaller_p_value():
    model, x = ising.curie_weiss(0.5, n=300), np.arange(300) < 208

    def found(**options):
        return ising.test(x, model, **options).statistics["magnetization"]

    lucky = next(s for s in range(9999) if not found(seed=s, smallest_p=1, **FORCED).at_floor)
    assert found().p_value < 2e-6
    assert 0.5 < found(seed=lucky, **FORCED).p_value / found().p_value < 2
