"""Graphs as users have them, and sites without a call."""

import numpy as np
import pytest
from scipy.spatial import distance

from rareweak import InputError, data, ising
from tests.ising import naive
from tests.ising.unknown_cases import BOTH
from tests.support import assert_level


def joined(model):
    return model.couplings.toarray() != 0


def test_a_lattice_with_free_edges():
    model = ising.lattice(1.0, [3, 4], periodic=False)
    places = np.argwhere(np.ones((3, 4)))
    expected = distance.cdist(places, places, "cityblock") == 1
    np.testing.assert_allclose(model.couplings.toarray(), expected * 12 / (2 * 17))


def test_coordinates(rng):
    points = rng.random((40, 3))
    gaps = distance.squareform(distance.pdist(points)) + np.diag(np.full(40, np.inf))
    nearest = gaps <= np.sort(gaps, axis=1)[:, [2]]
    assert (joined(ising.spatial(1, points, neighbours=3)) == nearest | nearest.T).all()
    assert (joined(ising.spatial(1, points, radius=0.3)) == (gaps <= 0.3)).all()


def test_ties_in_distance_do_not_depend_on_order_or_rounding(rng):
    points, order = np.argwhere(np.ones((5, 5))) * 0.1, rng.permutation(25)
    for rule in ({"neighbours": 2}, {"radius": 0.1}):
        model = ising.spatial(1, points[order], **rule)
        assert (
            joined(model) == joined(ising.lattice(1, [5, 5], periodic=False))[np.ix_(order, order)]
        ).all()


def test_weights_share_out_theta():
    model = ising.graph(0.9, [("b", "a"), ("b", "c"), ("a", "b")], weights=[1, -2, 1])
    assert model.site_ids.to_list() == ["a", "b", "c"]
    assert model.couplings.toarray()[1] == pytest.approx([0.45, 0, -0.9])
    with pytest.raises(InputError, match=r"same pair of sites \('a', 'b'\)"):
        ising.graph(0.9, [("b", "a"), ("a", "b")], weights=[1, 2])


def test_data_are_joined_by_name():
    named = ising.graph(0.6, [("a", "b"), ("b", "c"), ("c", "d")])
    x = data.LabelledVector([1, 0, 1, 1], ["d", "other", "a", "b"])
    result = ising.test(x, named, seed=1)
    counted = ising.test([1, 1, None, 1], ising.graph(0.6, [(0, 1), (1, 2), (2, 3)], n=4), seed=1)
    assert result.statistics == counted.statistics
    assert {each.reason: each.count for each in result.left_out} == {
        "not in model": 1,
        "no call": 1,
    }
    with pytest.raises(InputError, match="x has no ids"):
        ising.test([1, 1, 0, 1], named)


@pytest.mark.parametrize(
    ("ids", "are_names"),
    [(None, False), (["x", "y", "z"], False), (["0", "1", "2"], False), (["2", "0", "1"], True)],
)
def test_whether_numbers_are_names(ids, are_names):
    ids = data.LabelledVector([1, 0, 1], ids).ids
    assert data.Edges(["0", "1"], ["1", "2"]).are_names(ids) == are_names


def test_numbers_that_may_be_either_are_refused():
    with pytest.raises(InputError, match="may name the sites of x or count them"):
        data.Edges(["0", "1"], ["1", "2"]).are_names(
            data.LabelledVector([1, 0, 1], ["1", "2", "3"]).ids
        )


@pytest.mark.parametrize("masks", [[[2, 5]], [[2, 5], [0]]])
def test_a_site_without_a_call_stays_in_the_graph(rng, masks):
    q, field = np.abs(naive.random_couplings(rng, 10, 0.5, width=2)), rng.normal(-0.2, 0.1, 10)
    x = np.tile([1.0, 1, 0, 1, 1, 0, 1, 0, 1, 1], (len(masks), 1))
    for row, sites in zip(x, masks, strict=True):
        row[sites] = np.nan
    result = ising.batch(x, ising.from_matrix(q, field=field), seed=1)
    assert result.left_out[0].count == np.isnan(x).sum()
    for row, found in zip(x, result.rows, strict=True):
        ups = (naive.states(10)[:, ~np.isnan(row)] > 0).sum(axis=1)
        p = naive.probabilities(q, field)[ups >= np.nansum(row)].sum()
        own = found.statistics["magnetization"]
        assert abs(own.p_value - p) < 3.5 * np.sqrt(p * (1 - p) / own.draws)


def test_independent_sites_without_a_call_keep_their_exact_law():
    result = ising.test(np.ma.masked_equal([1] * 9 + [7] * 3, 7), ising.independent(n=12))
    assert result.statistics["magnetization"].p_value == pytest.approx(2**-9)


def test_neighbours_of_a_missing_call_are_held():
    x = [1, 0, None, 1, 1, 0, 0, 1]
    result = ising.locate(
        x, ising.cycle(n=8, unknown=BOTH), sets={"held": [1, 2, 3], "rest": [5, 6]}
    )
    assert [each.count for each in result.left_out] == [1, 2]
    held = next(region for region in result.regions if region.id == "held")
    assert (held.z, held.called, held.expected) == (0, 2, 1)
    with pytest.raises(InputError, match="leaves nothing to draw"):
        ising.locate([1, None, 1, None], ising.cycle(n=4, unknown=BOTH), segments={"max": 2})


@pytest.mark.slow
@pytest.mark.parametrize("unknown", [False, True])
def test_level_with_missing_calls(rng, unknown):
    truth = ising.lattice(1.3, [14, 14], field=-0.02)
    model = ising.lattice(shape=[14, 14], field=-0.02, unknown=["theta"]) if unknown else truth

    def p_values(count, signal):
        x = ising.sample(truth, count, signal=signal, seed=1).samples.astype(float)
        x[rng.random(x.shape) < 0.05] = np.nan
        return [row.combined.p_value for row in ising.batch(x, model, seed=2, draws=255).rows]

    assert_level(p_values(1000, 0), signal=p_values(40, 0.15), within=1.6, power=0.25)
