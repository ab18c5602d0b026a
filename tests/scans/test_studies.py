"""The arguments of a study: each must give what its plain equivalent gives."""

import dataclasses
import gzip

import numpy as np
import polars as pl
import pytest
from bed_reader import to_bed
from scipy import stats
from threadpoolctl import threadpool_info, threadpool_limits

from rareweak import InputError, cohorts, data, io, scans
from rareweak.cohorts.traits import FittedTrait
from rareweak.scans import inflation

QUICK = {"seed": 1, "draws": 199, "smallest_p": 1}
N = 300
SETS = {"A": [0, 1, 2, 3], "B": [4, 5, 6, 7], "C": [8, 9, 10, 11]}
CATEGORIES = ["lof", "missense", "missense", "silent"] * 2 + ["silent", "missense"] * 2
MASKS = {"lof": ["lof"], "coding": ["lof", "missense"]}
SITES = [f"rs{k}" for k in range(12)]


@pytest.fixture
def x(rng):
    return rng.binomial(2, [0.02, 0.04, 0.3, 0.1] * 3, (N, 12)).astype(float)


@pytest.fixture
def age(rng):
    return rng.normal(size=N)


@pytest.fixture
def y(rng, x, age):
    return age + 1.5 * x[:, 0] + rng.normal(size=N)


def run(x, labels=None, **options):
    return cohorts.test(x, labels, **QUICK | options)


def scan(x, labels=None, sets=SETS, **options):
    return scans.of_cohort(x, labels, sets, **QUICK | options)


def plink(folder, x, chromosomes):
    people = {"fid": [f"f_{k}" for k in range(N)], "iid": [f"p{k}" for k in range(N)]}
    sites = {"sid": SITES, "chromosome": chromosomes, "bp_position": range(1, 13)}
    to_bed(folder / "study.bed", x, people | sites)
    return io.read_genotypes(folder / "study.bed")


def loco_text(predictions, order):
    """As regenie writes it, with a space at the end of each line."""
    lines = [["FID_IID", *(f"f_{k}_p{k}" for k in order)]]
    lines += [[number, *row[order]] for number, row in enumerate(predictions, 1)]
    return "".join(" ".join(map(str, line)).replace("nan", "NA") + " \n" for line in lines)


def test_text_becomes_indicators_and_collinear_covariates_are_listed(x, y, age):
    centre = np.array(["Oslo", "Rome", "Wien"])[np.arange(N) % 3]
    columns = {"age": age, "centre": centre, "months": 12 * age, "lab": ["one"] * N}
    expected = run(x, trait=y, covariates=np.c_[age, centre == "Rome", centre == "Wien"])
    rows = pl.DataFrame(columns).rows()
    for given in (columns, pl.DataFrame(columns), data.Covariates(pl.DataFrame(columns)), rows):
        found = run(x, trait=y, covariates=given)
        assert found.statistics["skat"].value == pytest.approx(expected.statistics["skat"].value)
    summary = run(x, trait=y, covariates=columns).trait
    assert summary.covariates == ["age", "centre=Rome", "centre=Wien"]
    assert summary.collinear == ["months", "lab"]


def test_the_effect_is_that_of_least_squares(x, y, age):
    found = run(x[:, :1], trait=y, covariates=age)
    design = np.c_[x[:, 0], age, np.ones(N)]
    (effect, *_), (squares,), *_ = np.linalg.lstsq(design, y)
    margin = stats.t.isf(0.025, N - 3) * np.sqrt(
        squares / (N - 3) * np.linalg.inv(design.T @ design)[0, 0]
    )
    assert (found.effect.value, found.effect.interval.low) == pytest.approx(
        (effect, effect - margin)
    )
    assert (found.carriers, found.cases, found.odds_ratio) == ((x[:, 0] > 0).sum(), None, None)


def test_those_without_a_value_or_outside_keep_are_left_out_and_counted(x, y, age):
    trait, ages = y.copy(), age.tolist()
    trait[5:12], ages[10:15] = np.nan, [None] * 5
    found = run(x, trait=trait, covariates=ages, keep=range(2, N))
    kept = np.r_[2:5, 15:N]
    assert found.statistics == run(x[kept], trait=y[kept], covariates=age[kept]).statistics
    counts = {each.reason: each.count for each in found.trait.left_out}
    assert counts == {"not in keep": 2, "no value in trait": 7, "no value in covariates": 3}
    assert found.trait.individuals == len(kept)


def test_conditioning_adds_the_filled_dosages_as_a_covariate(x, rng):
    x[:, 3] = np.where(rng.random(N) < 0.9, x[:, 2], 0)  # it only tags the causal site
    y = x[:, 2] + rng.normal(size=N)
    x[:9, 2] = np.nan
    found = run(x[:, :4], trait=y, sites=SITES[:4], condition_on=["rs2"])
    filled = np.nan_to_num(x[:, 2], nan=np.nanmean(x[:, 2]))
    expected = run(x[:, [0, 1, 3]], trait=y, covariates=filled)
    assert found.statistics["skat"].value == pytest.approx(expected.statistics["skat"].value)
    assert found.trait.covariates == ["site rs2"]
    assert run(x[:, [0, 1, 3]], trait=y).combined.p_value <= 0.01 < found.combined.p_value


def test_extract_and_weights_from_lists_and_from_tables(x, y):
    weights = np.arange(12.0)
    expected = run(x[:, [1, 3]], trait=y, weights=[1, 3]).statistics
    listed = run(x, trait=y, weights=weights, extract=[0, 1, 3])
    table = pl.DataFrame({"site": ["rs3", "rs1", "rs99"], "weight": [3.0, 1.0, 2.0]})
    named = run(x, trait=y, sites=SITES, weights=data.SiteWeights(table))
    assert listed.statistics == named.statistics == expected
    assert expected["burden"] != run(x[:, [1, 3]], trait=y, weights=[3, 1]).statistics["burden"]


def test_a_sites_weight_may_depend_on_its_set(x, y):
    table = pl.DataFrame(
        {"set": list("AABB"), "site": ["rs0", "rs1"] * 2, "weight": [1.0, 5.0, 5.0, 1.0]}
    )
    sets = {"A": [0, 1, 2], "B": [0, 1], "C": [0]}
    a, b, c = scan(x, None, sets, trait=y, sites=SITES, weights=data.SiteWeights(table)).sets
    for row, weights in ((a, [1, 5]), (b, [5, 1])):
        expected = run(x[:, :2], trait=y, weights=weights).statistics["burden"].value
        assert row.statistics["burden"].value == pytest.approx(expected)
    assert (a.sites_dropped, c.status) == (1, "untestable")
    assert "weight" in c.note


def test_each_mask_of_a_test_is_the_test_of_its_sites(x, y):
    options = {"annotations": CATEGORIES, "masks": MASKS, "max_frequency": [0.001, 0.2]}
    found = run(x, trait=y, **options)
    assert found.empty_masks == ["lof:0.001", "coding:0.001"]
    for mask, columns in zip(found.masks, ([0, 4], [0, 1, 4, 5, 9, 11]), strict=True):
        alone = run(x[:, columns], trait=y)
        assert mask.statistics["skat"].value == pytest.approx(alone.statistics["skat"].value)
        assert (mask.effect, mask.carriers) == (alone.effect, alone.carriers)
    frame = found.to_frame().filter(statistic="combined")
    assert frame["mask"].to_list() == ["lof:0.2", "coding:0.2", "combined"]
    assert frame["p_value"][-1] == found.combined.p_value


def test_the_rows_of_several_traits_and_masks(x, y, age):
    labels = {"ill": y > 0, "old": np.where(np.arange(N) < 20, np.nan, age > 1)}
    options = {"annotations": CATEGORIES, "masks": MASKS}
    found = scan(x, labels, SETS | {"D": []}, trait={"ldl": y}, **options)
    assert [(row.id, row.trait, row.mask) for row in found.sets] == [
        (gene, trait, mask)
        for gene in "ABCD"
        for trait in ("ill", "old", "ldl")
        for mask in ("lof", "coding", "combined")
    ]
    assert [(each.name, each.individuals) for each in found.traits] == [
        ("ill", N),
        ("old", N - 20),
        ("ldl", N),
    ]
    assert (found.n, found.inflation) == (3, max(each.inflation for each in found.traits))
    own = [dataclasses.replace(row, trait=None) for row in found.sets if row.trait == "ldl"]
    assert own == scan(x, None, SETS | {"D": []}, trait=y, **options).sets
    genes = [row for row in own if row.q_value is not None]
    assert [row.mask for row in genes] == ["combined"] * 3
    expected = stats.false_discovery_control([row.combined.p_value for row in genes])
    assert [row.q_value for row in genes] == pytest.approx(expected)
    assert (genes[0].combined.reject, genes[0].best_mask) == (True, "lof")
    assert (own[6].status, own[6].note) == (
        "untestable",
        "The mask has no site that can be tested.",
    )
    assert (own[7].status, own[7].sites_used, own[8].sites_dropped) == ("ok", 2, 2)
    assert len(scans.plot(found).axes) == 6


def test_new_columns_follow_the_released_ones(x, y):
    fields = ["_p_value", "_log10_p", "_method", "_low", "_high", "_at_floor", "_draws"]
    statistics = ("hc", "berk_jones", "min_p", "cauchy", "magnetization")
    released = [
        *["id", "status", "chromosome", "start", "end", "sites_used", "sites_dropped"],
        *(f"combined{field}" for field in (*fields, "_reject")),
        *["q_value", "bonferroni", "method", "draws", "leading_sites"],
        *(name + field for name in statistics for field in (*fields, "")),
        "note",
    ]
    for options in ({}, {"annotations": CATEGORIES, "masks": MASKS, "trait": {"ldl": y}}):
        frame = scan(x, y > 0, SETS | {"D": []}, **options).to_frame()
        assert frame.columns[: len(released)] == released
        assert {"skat_p_value", "odds_ratio_low", "leading_directions"} < set(frame.columns)
    first = scan(x, y > 0).to_frame().row(0, named=True)
    carries = x[:, :4].any(axis=1)
    assert (first["case_carriers"], first["carriers"]) == ((carries & (y > 0)).sum(), carries.sum())
    leading = x[:, list(map(int, first["leading_sites"].split("|")))]
    assert first["leading_carriers"] == "|".join(map(str, (leading > 0).sum(axis=0)))
    columns = run(x, y > 0).to_frame().columns
    assert columns[:11] == [
        "statistic",
        *(field[1:] for field in fields),
        *["value", "reject", "odds_ratio"],
    ]


@pytest.mark.parametrize("is_binary", [True, False])
def test_a_loco_gives_each_chromosome_its_own_model(tmp_path, rng, x, y, monkeypatch, is_binary):
    genotypes = plink(tmp_path, x, ["2"] * 4 + ["chr1"] * 4 + ["X", "X", "Y", "MT"])
    predictions = (y / 2 + rng.normal(size=(23, N))).astype(np.float32)
    predictions[:, 0] = np.nan
    content = loco_text(predictions, rng.permutation(N - 1))
    (tmp_path / "fit_1.loco.gz").write_bytes(gzip.compress(content.encode()))
    (tmp_path / "fit_pred.list").write_text(f"other nowhere\nown {tmp_path}/fit_1.loco.gz\n")
    offset = io.read_offsets(tmp_path / "fit_pred.list", ["own"])
    pairs = {f"{k}": [k % 2 * 4, k % 2 * 4 + 1] for k in range(8)}
    sets = pairs | {"XY": [8, 10], "MT": [11], "two": [0, 4]}
    field, values, role = ("labels", y > 0, "offset") if is_binary else ("trait", y, "covariates")
    fits, fit = [], FittedTrait.of
    monkeypatch.setattr(FittedTrait, "of", lambda *a, **k: fits.append(1) or fit(*a, **k))
    found = scan(genotypes, sets=sets, offset=offset, **{field: {"own": values}})
    assert len(fits) == 3
    assert [row.id for row in found.sets] == list(sets)
    for row, chromosome in zip(found.sets, [2, 1] * 4 + [23], strict=False):
        plain = {field: values[1:-1], role: predictions[chromosome - 1, 1:-1]}
        expected = run(x[1:-1, sets[row.id]], **plain).statistics["skat"].value
        assert row.statistics["skat"].value == pytest.approx(expected)
    assert "no predictions" in found.sets[-2].note
    assert "several" in found.sets[-1].note
    counts = {each.reason: each.count for each in found.traits[0].left_out}
    assert counts == {"not in offset": 1, "no value in offset": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("IID a_a b_b\n1 0 1\n", "must start with FID_IID"),
        ("FID_IID a_a b_b\n1 0 1\n2 0\n", "line 3 has 1 predictions for 2"),
        ("FID_IID a_a b_b\n1 0 one\n", "'one', which is no number"),
        ("FID_IID a_a b_b\n1 0 inf\n", "'inf', which is no number"),
        ("FID_IID a_a b_b\n1 0 1\n1 0 1\n", "line 3 must start"),
        ("FID_IID a_a b_b\n0 0 1\n", "not the .prs"),
    ],
)
def test_a_faulty_loco(tmp_path, content, cause):
    (tmp_path / "fit.loco").write_text(content)
    with pytest.raises(InputError, match=cause):
        io.read_offset(tmp_path / "fit.loco")


def test_the_threads_of_blas_change_no_digit_and_are_restored(rng):
    x, covariates = rng.binomial(2, 0.3, (30_000, 4)), rng.normal(size=(30_000, 10))
    options = {"trait": rng.normal(size=30_000), "covariates": covariates}
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            before = threadpool_info()
            results.append((run(x, **options), scan(x, None, {"A": [0, 1], "B": [2]}, **options)))
            assert threadpool_info()[: len(before)] == before
    assert results[0] == results[1]


HALVES = np.arange(N) % 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"labels": None}, "Give labels, or a quantitative trait"),
        ({"labels": None, "trait": np.ones(N)}, "is 1 for everyone"),
        ({"labels": None, "trait": np.r_[np.inf, np.arange(N - 1)]}, r"trait\[0\] is inf"),
        ({"labels": {"a": HALVES, "b": np.zeros(N)}}, "For 'b': .* no cases are left"),
        ({"covariates": np.where(HALVES, np.nan, 1)}, "no cases are left"),
        ({"covariates": {"name": [f"n{k}" for k in range(N)]}}, "'name', with 300 .* an id"),
        ({"covariates": {"status": HALVES}}, "'status', which separates"),
        ({"covariates": [[1, 2]] * (N - 1) + [[1]]}, "rows of equal length"),
        ({"covariates": [1.0] * (N - 1) + ["old"]}, "also has text"),
        ({"covariates": np.ones((5, 2))}, "has 5 entries, but x has 300 rows"),
        ({"covariates": np.arange(N), "statistics": ["centered"]}, "has centered"),
        ({"labels": {"a": HALVES, "b": HALVES}, "offset": np.ones(N)}, "one for each"),
        ({"labels": {"a": HALVES}, "offset": {"b": np.ones(N)}}, "is for 'b', and not 'a'"),
        ({"condition_on": ["rs1", "rs77"]}, "'rs77', which x does not have"),
        ({"keep": ["nobody"]}, "keep has none of the ids"),
        ({"extract": ["rs77"]}, "extract has none of the sites"),
        ({"extract": []}, "extract is empty"),
        ({"weights": [1, 2]}, "has 2 entries, but x has 12 columns"),
        ({"weights": [-1] * 12}, r"weights\[0\] is -1"),
        ({"masks": "lof"}, "annotations is needed with masks"),
        ({"annotations": CATEGORIES}, "masks is needed with annotations"),
        ({"annotations": CATEGORIES, "masks": {"combined": ["lof"]}}, "named combined"),
        ({"max_frequency": 0.7}, "max_frequency is 0.7"),
    ],
)
def test_bad_input_names_its_cause(x, arguments, cause):
    with pytest.raises(InputError, match=cause):
        scan(x, **{"labels": HALVES, "sites": SITES} | arguments)


def test_the_inflation_is_the_median_chi_square_over_its_null_value(rng):
    z = 1.3 * rng.normal(size=201)
    found = scans.of_scores(z, {str(k): [k] for k in range(201)}, independent=True, seed=1)
    assert found.inflation == pytest.approx(np.median(z**2) / stats.chi2.median(1), rel=1e-6)
    assert "inflation is high" in found.note


@pytest.mark.parametrize(("sets", "factor"), [(30, 6), (300, 1.8), (3000, 1.25)])
def test_the_warning_allows_for_the_number_of_sets(rng, sets, factor):
    def warnings(factor):
        p_values = stats.chi2.sf(factor * rng.chisquare(1, (200, sets)), 1)
        return sum(inflation.warning({None: each}) is not None for each in p_values)

    assert warnings(1) <= stats.binom.isf(2e-4, 200, 0.01)
    assert warnings(factor) > 160
