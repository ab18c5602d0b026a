"""Files and assertions that several test modules share."""

import collections
import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

ROOT = Path(__file__).parents[1]
_FALSE_ALARM = 2e-4


def reference(name):
    return json.loads((ROOT / "tests" / "reference" / name).read_text())


def real_data(name):
    """A file of the public data that sits beside the checkout, and is not part of it."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is not in ../shared/data")
    return path


_MEASURED = """
import numpy as np
from rareweak import configure, ising, mixtures
configure(threads=2)
rng = np.random.default_rng(1)
{script}
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def peak_bytes(script):
    """The memory of a fresh process that runs `script`."""
    if sys.platform != "linux":
        pytest.skip("the peak is read from /proc")
    return (
        int(subprocess.check_output([sys.executable, "-c", _MEASURED.format(script=script)])) * 1024
    )


def assert_frequencies(counts, probabilities, efficiency=1.0):
    """A chi-square test at 1e-4, with outcomes that are rarely expected pooled."""
    assert efficiency > 0.25, "so few effective draws would excuse any frequencies"
    expected = np.asarray(probabilities) * np.sum(counts)
    rare = expected < 10
    observed = np.append(np.asarray(counts)[~rare], np.asarray(counts)[rare].sum())
    expected = np.append(expected[~rare], expected[rare].sum())
    chi_square = ((observed - expected) ** 2 / np.maximum(expected, 1)).sum()
    assert chi_square * efficiency < stats.chi2.isf(1e-4, len(expected) - 1)


def assert_level(
    p_values, *, signal, power=0.5, at_least=0.0, levels=(0.05, 0.2), draws=np.inf, within=1.3
):
    """Null p-values hold each level, and those of `signal` show that the test can reject.

    The bounds are exact: a valid test crosses each with probability 2e-4 at most.

    Args:
        p_values: Of independent data sets without signal.
        signal: Of at least 20 data sets that differ from those only by their signal.
        power: The least share of `signal` that the smallest level must reject.
        at_least: The share of each level that the null must use; below 1 for discrete statistics.
        levels: Where to check.
        draws: The size of a simulated null that all the p-values share, and whose error they share.
        within: The multiple of a level that must not pass. Too few `p_values` for that are refused.
    """
    p_values, signal = np.asarray(p_values), np.asarray(signal)
    if not (within < 2 and len(signal) >= 20 and power >= 4 * min(levels)):
        raise ValueError("this would pass p-values that are halved, or a test without power")
    for level in levels:
        count = len(p_values)
        most = _rejections(count, level, draws).isf(_FALSE_ALARM)
        least = _rejections(count, at_least * level, draws).ppf(_FALSE_ALARM) if at_least else 0
        if not most < within * level * count:
            raise ValueError(f"too few p-values: {most:.0f} of {count} could pass at {level}")
        rejected = np.sum(p_values <= level)
        assert least <= rejected <= most, f"level: {rejected} of {count} reject at {level}"
    found = np.mean(signal <= min(levels))
    assert found >= power, f"power: {found:.2f} at {min(levels)}"


@functools.cache
def _rejections(count, rate, draws):
    """Given a shared null the count is binomial, at a rate that is an order statistic of draws."""
    if draws == np.inf:
        return stats.binom(count, rate)
    counts = np.arange(count + 1)
    pmf = stats.betabinom.pmf(counts, count, rate * draws, (1 - rate) * draws)
    return stats.rv_discrete(values=(counts, pmf))


def assert_levels(results, *, signal, **options):
    """`assert_level` of each statistic and of `combined`."""
    null, planted = _p_values_by_name(results), _p_values_by_name(signal)
    for name in null:
        try:
            assert_level(null[name], signal=planted[name], **options)
        except AssertionError as error:
            error.add_note(f"The statistic is {name}.")
            raise


def _p_values_by_name(results):
    found = collections.defaultdict(list)
    for result in results:
        for name, each in every_p(result).items():
            found[name].append(each.p_value)
    assert found, "there are no results"
    return found


def require(found, what):
    """Skip a test whose tool is missing; but CI must have every tool."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this needs {what}")


def every_p(verdict):
    return verdict.statistics | {"combined": verdict.combined}


def real_table(name):
    """The ids of the rows, the ids of the columns, and the numbers."""
    table = pl.read_csv(real_data(name), separator="\t")
    return (
        table[:, 0].to_numpy(),
        np.array(table.columns[1:]),
        table[:, 1:].to_numpy().astype(np.int8),
    )


@functools.cache
def european_haplotypes():
    samples = pl.read_csv(real_data("lct_haplotypes/LCT.sample.tsv"), separator="\t")
    return real_table("lct_haplotypes/LCT.hap.tsv.gz")[2][samples["super.population"] == "EUR"]
