import itertools

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse, special

from rareweak import InputError, ising
from tests.ising import naive


def dense(model):
    return model.couplings.toarray() + model.uniform * (1 - np.eye(model.n))


@pytest.mark.parametrize("shape", [[5], [4, 3], [2, 5], [1, 4], [3, 3, 2], [1]])
def test_a_lattice_is_a_torus(shape):
    points = np.array(list(itertools.product(*map(range, shape))))
    gaps = np.abs(points[:, None] - points)
    adjacent = np.minimum(gaps, shape - gaps).sum(axis=2) == 1
    expected = len(points) * 0.7 * adjacent / max(adjacent.sum(), 1)
    np.testing.assert_allclose(dense(ising.lattice(0.7, shape)), expected)


def test_a_graph_counts_each_edge_once():
    model = ising.graph(2.0, [(0, 1), (1, 0), (1, 3), (0, 1)], n=5)
    assert dense(model)[[0, 1, 1, 3], [1, 0, 3, 1]].tolist() == [5 * 2.0 / 4] * 4
    assert model.couplings.nnz == 4


@given(st.integers(2, 40), st.integers(1, 39), st.integers(0, 1000))
def test_regular_graphs_are_simple_and_regular(n, degree, seed):
    assume(degree < n and n * degree % 2 == 0)
    q = dense(ising.regular(1.0, degree, n=n, graph_seed=seed))
    assert ((q != 0).sum(axis=1) == degree).all()
    assert not q.diagonal().any()
    np.testing.assert_allclose(q[q != 0], 1 / degree)


@pytest.mark.parametrize(
    "build",
    [
        lambda seed: ising.erdos_renyi(1.0, 3 / 7, n=8, graph_seed=seed),
        lambda seed: ising.regular(1.0, 3, n=8, graph_seed=seed),
    ],
)
def test_random_graphs_hold_every_edge_about_equally_often(build):
    often = np.mean([dense(build(seed)) != 0 for seed in range(600)], axis=0)
    assert np.abs(often[np.triu_indices(8, 1)] - 3 / 7).max() < 4 * np.sqrt(12 / 49 / 600)
    assert build(1).digest == build(1).digest != build(2).digest


def test_the_zero_one_convention_gives_the_same_law(rng):
    w, t = naive.random_couplings(rng, 6, 1), rng.normal(size=6)
    y = (naive.states(6) + 1) / 2
    expected = special.softmax(((y @ w) * y).sum(axis=1) / 2 + y @ t)
    rows, cols = np.triu_indices(6, 1)
    for model in (
        ising.from_matrix(w, field=t, convention="zero_one"),
        ising.from_pairs(rows, cols, w[rows, cols], n=6, field=t, convention="zero_one"),
    ):
        np.testing.assert_allclose(naive.probabilities(dense(model), model.field), expected)


def test_the_answer_follows_the_structure_and_not_the_kind(rng):
    x, complete = rng.integers(2, size=60), 1 - np.eye(60)
    named = ising.test(x, ising.curie_weiss(1.3, n=60), seed=1)
    assert ising.test(x, complete * 1.3 / 60, seed=1) == named
    w = complete * 4 * 1.3 / 60
    converted = ising.from_matrix(w, field=-w.sum(axis=1) / 2, convention="zero_one")
    assert ising.test(x, converted, seed=1) == named
    ring = np.roll(np.eye(60), 1, axis=0) * 0.4
    assert ising.test(x, ring + ring.T, seed=1) == ising.test(x, ising.cycle(0.8, n=60), seed=1)


def test_two_rings_are_not_a_cycle(rng):
    ring = np.roll(np.eye(15), 1, axis=0) * 0.4
    result = ising.test(rng.integers(2, size=30), np.kron(np.eye(2), ring + ring.T), draws=9)
    assert result.statistics["centered"].method == "simulation"


@pytest.mark.parametrize(
    "form", [list, np.asfortranarray, sparse.csr_matrix, sparse.coo_array, sparse.lil_array]
)
def test_every_form_of_a_matrix_is_one_model(rng, form):
    q = naive.random_couplings(rng, 9, 1, width=2)
    assert ising.from_matrix(form(q)).digest == ising.from_matrix(q).digest


def test_a_model_neither_changes_nor_follows_the_callers_arrays(rng):
    q, field = sparse.csr_array(naive.random_couplings(rng, 5, 1)), rng.normal(size=5)
    original = q.toarray()
    model = ising.from_matrix(q, field=field, convention="zero_one")
    np.testing.assert_array_equal(q.toarray(), original)
    q.data[:] = field[:] = 0
    np.testing.assert_array_equal(dense(model), original / 4)
    assert model.field.all()


def test_pairs_listed_in_both_directions_are_one_coupling():
    once = ising.from_pairs([0, 2], [1, 1], [0.5, -1], n=4)
    assert (
        ising.from_pairs([0, 1, 1, 2], [1, 0, 2, 1], [0.5, 0.5, -1, -1], n=4).digest == once.digest
    )
    assert dense(once)[0, 1] == dense(once)[1, 0] == 0.5


def test_rounding_sized_asymmetry_is_accepted():
    q = dense(ising.from_matrix([[0, 0.1 + 0.2, 1], [0.3, 0, 1e-17], [1, 0, 0]]))
    assert q[0, 1] == q[1, 0] == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ising.from_matrix(sparse.csr_array([[0, 0.5], [0, 0]])), r"q\[1\]\[0\] is 0\."),
        (lambda: ising.from_matrix(sparse.csr_array([[0, 1], [np.nan, 0]])), r"q\[1\]\[0\] is nan"),
        (lambda: ising.from_matrix([[0, None], [1, 0]]), r"q\[0\]\[1\] is not a number"),
        (lambda: ising.from_matrix([[0, 1], ["NA", 0]]), r"q\[1\]\[0\] is not a number"),
        (lambda: ising.from_matrix(np.zeros((2, 3))), "square"),
        (lambda: ising.from_matrix([[0]], convention="01"), "spin, zero_one"),
        (
            lambda: ising.fit(np.ma.masked_equal([[1, 0], [7, 1]], 7)),
            r"x\[1\]\[0\] is missing",
        ),
        (lambda: ising.test([[1, 1]], np.zeros((2, 2))), "list of numbers"),
        (lambda: ising.test([1], [[0]], alternative="two-sided"), "two_sided"),
        (lambda: ising.test([1], [[0]], draws=0), "draws is 0"),
        (lambda: ising.test([1], [[0]], level=1), "level"),
        (lambda: ising.test([1], [[0]], seed=2**31), "seed"),
        (lambda: ising.curie_weiss(np.nan, n=3), "theta is nan"),
        (lambda: ising.cycle(1, n=2), "n is 2"),
        (lambda: ising.erdos_renyi(1, 0.5, n=10**6), "limit"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
