"""`locate`: its candidates, its scores, and its p-values against enumeration."""

import numpy as np
import pytest
from scipy import special
from scipy.sparse import csgraph

from rareweak import InputError, data, io, ising
from rareweak.ising.calls import SpinCalls
from rareweak.ising.locating import candidates
from rareweak.ising.locating.agreement import Agreement
from rareweak.ising.locating.search import SCAN, RegionSearch
from rareweak.ising.spins import pack
from tests.ising import naive
from tests.ising.unknown_cases import BOTH


def listed(sets):
    return [frozenset(sets.sites(k).tolist()) for k in range(len(sets.stops))]


def naive_z(counts, sizes, means, variances):
    ratio = special.rel_entr(counts, means) + special.rel_entr(sizes - counts, sizes - means)
    return np.sign(counts - means) * np.sqrt(2 * ratio * means * (1 - means / sizes) / variances)


def test_neighbourhoods_are_balls_of_the_graph():
    model = ising.erdos_renyi(0.5, 0.04, n=60)
    found = candidates.neighbourhoods(
        {"radii": [3, 0, 1]}, model.couplings, SpinCalls.of([1] * 60, 1, model)
    )
    steps = csgraph.shortest_path(model.couplings, unweighted=True)
    balls = [{frozenset(np.flatnonzero(row <= r).tolist()) for r in (0, 1, 3)} for row in steps]
    assert listed(found) == [ball for each in balls for ball in sorted(each, key=len)]


def test_segments_follow_positions_and_stop_at_gaps():
    model = ising.chain(1, [30, 10, 20, 900, 910, 15], chromosomes=[2, 2, 2, 2, 2, 1], max_gap=100)
    found = candidates.segments({"min": 2, "max": 9}, SpinCalls.of([1] * 6, 1, model))
    assert set(listed(found)) == set(map(frozenset, [(1, 2), (2, 0), (1, 2, 0), (3, 4)]))


@pytest.mark.parametrize("alternative", ["greater", "less", "two_sided"])
@pytest.mark.parametrize("share", [0.03, 0.5])
def test_table_of_draws_against_the_formulas(rng, alternative, share):
    n, is_called = 150, rng.random(150) < 0.9
    rows = (rng.random((1024 + 65, n)) < share) & is_called
    pilot, draws, x = rows[:1024], rows[1024:-1], rows[-1]
    sets = candidates.segments({"min": 8, "max": 90}, SpinCalls.of(x, 1, ising.independent(n=n)))
    search = RegionSearch(sets, x, is_called, pack(pilot), None, alternative, 999)

    members = np.array([np.isin(np.arange(n), list(each)) for each in listed(sets)], float).T
    sizes, counts = is_called @ members, pilot @ members
    means = counts.mean(axis=0)
    variances = (1024 * counts.var(axis=0) + 2 * means * (1 - means / sizes)) / 1026
    signed = {"greater": np.positive, "less": np.negative, "two_sided": np.abs}[alternative]
    seen, drawn = (signed(naive_z(each @ members, sizes, means, variances)) for each in (x, draws))
    np.testing.assert_allclose(search.observed()[0, SCAN:], seen[search.regions], atol=2e-3)
    assert seen[search.regions[0]] == pytest.approx(seen.max(), abs=1e-3)
    assert members[:, search.regions].sum(axis=1).max() == 1

    floor = signed(naive_z(counts[-64:], sizes, means, variances)).max(axis=1).min()
    table = search.of_words(pack(draws)[0])[:, SCAN:]
    for column, best in zip(table.T, seen[search.regions], strict=True):
        low, high = (drawn[:, seen <= best + e].max(axis=1, initial=floor) for e in (-2e-3, 2e-3))
        assert ((low - 2e-3 <= column) & (column <= high + 2e-3)).all()


def test_p_values_against_enumeration(rng):
    q, field = np.abs(naive.random_couplings(rng, 14, 0.3, width=2)), np.full(14, -0.4)
    sets = {"a": range(5), "b": range(5, 9), "c": range(9, 14)}
    x = np.array([1, 1, 1, 1, 1, 1, 1, 0, 1, 0, 0, 1, 0, 0])
    model = ising.from_matrix(q, field=field)
    result = ising.locate(x, model, sets=sets, seed=1, draws=39_999)
    law, states = naive.probabilities(q, field), naive.states(14) > 0
    counts = np.column_stack([states[:, sites].sum(axis=1) for sites in sets.values()])
    means = law @ counts
    z = naive_z(counts, np.array([5, 4, 5]), means, law @ (counts - means) ** 2)
    seen = z[naive.state_numbers(x[np.newaxis])[0]]
    assert [region.id for region in result.regions] == ["a", "b", "c"]
    for rank, region in enumerate(result.regions[:2]):
        assert region.z == pytest.approx(seen[rank], rel=0.15)
        # The pilot's noise decides whether a set of much the same score counts as reaching it.
        low, high = (law[z[:, rank:].max(axis=1) >= seen[rank] * f].sum() for f in (1.1, 0.9))
        least = law[counts[:, rank] >= region.count].sum()
        assert 0.9 * max(low, least) <= region.adjusted_p_value <= 1.1 * high
    assert result.combined.p_value == result.statistics["scan"].p_value
    assert result.combined.p_value == result.regions[0].adjusted_p_value


def test_every_significant_region_is_given_with_its_direction():
    signal = np.tile(np.repeat([0, 2, 0, -2], [120, 30, 120, 30]), 8)
    x = ising.sample(ising.cycle(0.2, n=len(signal)), signal=signal, seed=1).samples[0]
    model = ising.cycle(0.2, n=len(signal))
    options = {"segments": {"min": 10, "max": 40}, "seed": 1, "draws": 999}
    found = ising.locate(x, model, alternative="two_sided", **options).regions
    assert len(found) == 16
    assert all(region.z * np.median(signal[region.sites]) > 8 for region in found)
    assert [r.adjusted_p_value for r in found] == sorted(r.adjusted_p_value for r in found)


def test_a_set_that_cannot_vary_scores_0():
    model = ising.independent(n=6, field=[800, 800, -800, 0, 0, 0])
    sets = {"up": [0, 1], "down": [2], "free": [3, 4, 5]}
    regions = ising.locate([1, 1, 0, 1, 1, 1], model, sets=sets, seed=1).regions
    assert {region.id: region.z == 0 for region in regions} == {
        "free": False,
        "up": True,
        "down": True,
    }
    assert regions[0].adjusted_p_value == pytest.approx(1 / 8, abs=0.015)


def test_agreement_is_that_of_sites_two_steps_apart(rng):
    x = rng.random((64, 50)) < 0.3
    agreement = Agreement.of(ising.cycle(0.7, n=50).couplings, np.ones(50, bool))
    expected = 2 * np.mean(x == np.roll(x, 2, axis=1), axis=1) - 1
    np.testing.assert_allclose(agreement.of_words(pack(x)[0]), expected, atol=1e-6)


def test_the_check_sees_dependence_beyond_the_graph():
    model, options = ising.chain(positions=range(1500), unknown=BOTH), {"seed": 1, "draws": 999}

    def check(second):
        q = 0.3 * np.eye(1500, k=1) + second * np.eye(1500, k=2)
        x = ising.sample(q + q.T, seed=1).samples[0]
        return ising.locate(x, model, segments={"min": 9, "max": 9}, **options).model_check.p_value

    assert check(0.2) < 0.005
    assert check(0) > 0.05


def test_sets_by_name_count_what_they_leave_out():
    x = data.LabelledVector([1, 1, 0, np.nan, 0], list("abcde"))
    sets = {"one": ["b", "a", "zz", "a"], "empty": ["d"], "two": ["c", "e"]}
    result = ising.locate(x, ising.cycle(0.2, n=5), sets=sets, seed=1)
    assert [(r.id, r.sites, r.count) for r in result.regions] == [
        ("one", ["a", "b"], 2),
        ("two", ["c", "e"], 0),
    ]
    assert [(each.what, each.count) for each in result.left_out] == [
        ("sites", 1),
        ("members", 1),
        ("sets", 1),
    ]


def test_the_same_bytes_on_any_number_of_threads(configure):
    x = ising.sample(ising.lattice(1.2, [9, 9]), seed=1).samples[0]
    found = []
    for threads in (1, 2):
        configure(threads=threads)
        model = ising.lattice(shape=[9, 9], unknown=["theta"])
        found.append(
            (
                ising.locate(x, model, neighbourhoods={"radii": [2]}, seed=4),
                ising.test(x, model, seed=4),
            )
        )
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("search", "cause"),
    [
        ({}, "only one of them"),
        ({"segments": {"max": 2}, "sets": {"a": [0]}}, "only one of them"),
        ({"segments": {"min": 3, "max": 2}}, "segments.max is 2"),
        ({"segments": {"min": 9, "max": 12}}, "longest run of sites has 5"),
        ({"sets": {"a": [0, 5]}}, "has '5' in 'a'"),
        ({"sets": {"a": ["TP53"]}}, "unless x has distinct ids"),
        ({"sets": {}}, "must have a set"),
        ({"neighbourhoods": {"radii": [-1]}}, r"radii\[0\] is -1"),
    ],
)
def test_refusals(search, cause):
    with pytest.raises(InputError, match=cause):
        ising.locate([1, 0, 0, 1, 1], ising.cycle(0.2, n=5), **search)


def test_a_gmt_file_without_descriptions_does_not_lose_its_first_members(tmp_path):
    (tmp_path / "sets.gmt").write_text("one\ta\tb\tc\n")
    x, sets = data.LabelledVector([1, 1, 0, 0], list("abcd")), io.read_sets(tmp_path / "sets.gmt")
    with pytest.raises(InputError, match="where GMT has the description"):
        ising.locate(x, ising.cycle(0.2, n=4), sets=sets)
