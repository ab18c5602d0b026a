"""What the pictures of scans and of power studies show."""

import dataclasses
import io
import itertools

import numpy as np
import pytest
from matplotlib.text import Text

from rareweak import mixtures, power, scans
from tests.pictures import HOSTILE, cohort_grid, ising_grid, null_log10_ps, scan_of


def drawn(figure):
    figure.savefig(io.BytesIO(), format="raw")
    return figure


def legend(figure):
    return " ".join(text.get_text() for each in figure.legends for text in each.get_texts())


def overlaps(texts):
    boxes = [Text.get_window_extent(text) for text in texts]
    return sum(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def numbers_upwards(panel, column):
    """As they are on the page, whichever way the axis runs."""
    texts = [text for text in panel.texts if text.get_position()[0] == column]
    return [text.get_text() for text in sorted(texts, key=lambda t: t.get_window_extent().y0)]


@pytest.mark.parametrize("first", [0, 2990])
def test_neighbouring_hits_are_all_named_apart_and_inside_the_panel(first):
    log10_ps = null_log10_ps(3000)
    log10_ps[first : first + 10] = -12
    panel = drawn(scans.plot(scan_of(log10_ps, HOSTILE))).axes[0]
    assert len(panel.texts) == 10
    assert overlaps(panel.texts) == 0
    assert all(
        panel.bbox.count_contains(Text.get_window_extent(t).corners()) == 4 for t in panel.texts
    )


def test_the_names_of_many_chromosomes_do_not_overprint():
    scan = scan_of(null_log10_ps(120))
    rows = [dataclasses.replace(r, chromosome=f"scaffold{k // 2}") for k, r in enumerate(scan.sets)]
    ticks = drawn(scans.plot(dataclasses.replace(scan, sets=rows))).axes[0].get_xticklabels()
    assert len(ticks) > 5
    assert overlaps(ticks) == 0


def test_the_triangle_has_a_legend_only_where_there_is_one():
    assert "floor" in legend(scans.plot(scan_of([-12, -1, 0], floors=[0])))
    assert "floor" not in legend(scans.plot(scan_of([-12, -1, 0])))


def test_the_qq_plot_has_the_inflation_and_the_band_of_order_statistics():
    figure = scans.plot(scan_of(2 * null_log10_ps(101)))
    assert figure.axes[1].get_title() == "inflation λ = 2.91"  # chi-squares of 1/4 and of 1/2
    band = figure.axes[1].collections[0].get_paths()[0].vertices
    at_best = band[band[:, 0] == band[:, 0].max(), 1]
    assert [at_best.min(), at_best.max()] == pytest.approx(
        -np.log10(1 - np.array([0.025, 0.975]) ** (1 / 101))
    )
    assert "95% null band" in legend(figure)


@pytest.mark.parametrize(
    ("make", "labels"),
    [
        (lambda: ising_grid(signals=[40, 10], strengths=[1, 0.2, 0.5]), ("signals", "strength")),
        (
            lambda: ising_grid(signals=[10, 40], strength_exponents=[0.1, 0.2, 0.3]),
            ("signals", "strength exponent"),
        ),
        (cohort_grid, ("causal sites", "odds ratio")),
        (lambda: cohort_grid([0.3, 0.5, 0.8]), ("causal sites", "odds ratio")),
    ],
)
def test_a_grid_has_its_own_units_and_its_numbers_rising_upwards(make, labels):
    result = make()
    panel = drawn(power.plot(result)).axes[len(result.cells[0].power) - 1]
    first = power.plot(result).axes[0]
    assert (panel.get_title(), panel.get_xlabel(), first.get_ylabel()) == ("combined", *labels)
    most = max(getattr(cell, result.axes[0]) for cell in result.cells)
    column = [c.power["combined"].value for c in result.cells if getattr(c, result.axes[0]) == most]
    assert numbers_upwards(panel, 1) == [f"{value:.2f}" for value in sorted(column)]
    assert panel.get_xticklabels()[1].get_text() == str(most)


def test_the_boundary_is_in_the_units_of_the_axes():
    """Signals of strength B are at the threshold when signals * tanh B is the root of n."""
    result = ising_grid(signals=[20, 40, 60], strengths=[0.3, 0.6, 0.9])
    (line,) = power.plot(result).axes[0].lines
    signals, strengths = 20 + 20 * line.get_xdata(), 0.3 + 0.3 * line.get_ydata()
    assert signals * np.tanh(strengths) == pytest.approx(200**0.5)
    assert not power.plot(cohort_grid()).axes[0].lines


def test_a_large_grid_has_no_numbers_and_a_study_of_the_first_release_is_drawn():
    result = ising_grid(signals=range(0, 130, 10), strengths=[1])
    panel = drawn(power.plot(dataclasses.replace(result, axes=None))).axes[0]
    assert (len(panel.texts), panel.get_ylabel()) == (0, "strength")


def test_a_search_shows_what_it_found_and_what_is_out_of_reach():
    result = ising_grid(signals=[1, 60], target_power=0.8)
    figure = drawn(power.plot(result))
    assert [text.get_text() for text in figure.axes[0].texts] == [f"{result.cells[1].strength:.3g}"]
    assert figure.axes[0].get_ylim()[1] < result.cells[0].strength
    assert "out of reach" in legend(figure)
    samples = drawn(power.plot(cohort_grid(is_search=True))).axes[0]
    assert numbers_upwards(samples, 0) == [">100,000", "41,627", "16,571"]


def test_a_family_without_a_strength_is_one_row():
    family = mixtures.Discrete(null_pmf=[0.5, 0.5], signal_pmf=[0.1, 0.9])
    result = power.of_mixture(family, 30, betas=[0.1, 0.5], replicates=20, seed=1)
    panel = drawn(power.plot(result)).axes[0]
    assert (len(panel.texts), len(panel.get_yticks())) == (2, 0)
