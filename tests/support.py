"""Files and assertions that several test modules share."""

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
    expected = np.asarray(probabilities) * np.sum(counts)
    rare = expected < 10
    observed = np.append(np.asarray(counts)[~rare], np.asarray(counts)[rare].sum())
    expected = np.append(expected[~rare], expected[rare].sum())
    chi_square = ((observed - expected) ** 2 / np.maximum(expected, 1)).sum()
    assert chi_square * efficiency < stats.chi2.isf(1e-4, len(expected) - 1)


def assert_level(p_values, *, at_least=0.0, draws=np.inf):
    """At 0.05 and at 0.2, null p-values reject no more than that, nor less than `at_least` of it.

    The margin is 3.5 standard errors, including that of a null of `draws` that all of them share.
    """
    p_values = np.asarray(p_values)
    for level in (0.05, 0.2):
        margin = 3.5 * np.sqrt(level * (1 - level) * (1 / len(p_values) + 1 / draws))
        assert at_least * level - margin <= np.mean(p_values <= level) <= level + margin


def require(found, what):
    """Skip a test whose tool is missing; but CI must have every tool."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this needs {what}")


def every_p(verdict):
    return verdict.statistics | {"combined": verdict.combined}


def assert_levels(results, **options):
    """`assert_level` of each statistic and of `combined`."""
    found = [every_p(result) for result in results]
    for name in found[0]:
        assert_level([each[name].p_value for each in found], **options)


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
