import os
import shutil
import subprocess
import sys

import numba
import numpy as np
from scipy import special, stats

from rareweak.compiled.functions import sigmoids, softplus
from rareweak.compiled.lanes import load, store
from rareweak.compiled.sorting import sort_lanes
from rareweak.compiled.streams import lane_stream, logistic, random_bits
from tests.support import ROOT


@numba.njit
def fill_random(bits, noise, stream, twin):
    for row in range(len(bits)):
        store(bits, row, random_bits(stream))
        store(noise, row, logistic(twin))


def random_rows(stream, rows):
    bits, noise = np.empty((rows, 64), np.uint32), np.empty((rows, 64), np.float32)
    fill_random(bits, noise, stream.copy(), stream.copy())
    return bits, noise


@numba.njit
def sort(keys):
    sort_lanes(keys)


def test_lanes_of_any_length_are_sorted(rng):
    for length in [*range(1, 140), 513, 1100]:
        keys = rng.exponential(size=(length + 1, 64)).round(1).astype(np.float32)
        expected = np.vstack([np.sort(keys[:-1], axis=0)[::-1], keys[-1]])
        sort(keys[:-1])
        assert np.array_equal(keys, expected)


def test_streams_are_numpys_sfc64(rng):
    stream = lane_stream(rng)
    outputs = random_rows(stream, 50)[0].view(np.uint64).reshape(-1, 8)
    for column in range(8):
        generator = np.random.SFC64()
        generator.state = generator.state | {"state": {"state": stream[:, column].copy()}}
        np.testing.assert_array_equal(outputs[:, column], generator.random_raw(200))


def test_logistic_noise_is_the_logit_of_its_bits(rng):
    bits, noise = random_rows(lane_stream(rng), 20_000)
    uniform = ((bits & 0x7FFFFFFF) | 1) / 2**31
    np.testing.assert_allclose(noise, special.logit(uniform), rtol=2e-7, atol=3e-7)
    assert stats.kstest(noise.ravel(), "logistic").pvalue > 1e-3


def test_sigmoids_keep_relative_accuracy_in_both_tails():
    @numba.njit
    def evaluate(z, up, down, soft):
        for row in range(len(z)):
            likely, unlikely = sigmoids(load(z, row, 64))
            store(up, row, likely)
            store(down, row, unlikely)
            store(soft, row, softplus(load(z, row, 64)))

    z = np.linspace(-199, 199, 64_000).reshape(-1, 64)
    up, down, soft = np.empty((3, *z.shape))
    evaluate(z, up, down, soft)
    np.testing.assert_allclose(up, special.expit(z), rtol=5e-14)
    np.testing.assert_allclose(down, special.expit(-z), rtol=5e-14)
    np.testing.assert_allclose(soft, np.logaddexp(0, z), rtol=5e-14)


TOSS = """
import numpy as np
from rareweak.compiled.streams import lane_stream
from rareweak.ising.exact.auxiliary import _draw_spins
words, stream = np.zeros(1, np.uint64), lane_stream(np.random.default_rng(1))
_draw_spins(np.zeros(64, np.float32), np.zeros(1, np.float32), words, stream)
print(words[0])
"""


def toss(**environment):
    inherited = {name: v for name, v in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-c", TOSS]
    return int(subprocess.check_output(command, env=inherited | environment))


def test_cached_kernels_follow_a_change_to_a_helper_in_another_file(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "core" / "rareweak", tmp_path / "rareweak", ignore=ignore)
    before = toss(PYTHONPATH=str(tmp_path))
    assert list(package.rglob("*_draw_spins*.nbi"))
    helper = package / "compiled" / "functions.py"
    helper.write_text(helper.read_text().replace(") + series", ") + series - 100"))
    assert before != toss(PYTHONPATH=str(tmp_path)) == 2**64 - 1


def test_kernels_work_where_no_cache_can_be_written():
    # With this as its only locator and no folder named, numba finds nowhere to write.
    assert toss(NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator") == toss()


KERNEL_OF_A_TYPE = """
from typing import NamedTuple
from rareweak.compiled.jit import kernel

class {name}(NamedTuple):
    value: int

@kernel
def doubled(argument):
    return 2 * argument.value

print(doubled({name}(21)))
"""


def test_an_upgrade_that_renames_a_type_does_not_trip_on_the_old_cache(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "core" / "rareweak", tmp_path / "rareweak", ignore=ignore)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path)}
    for name in ("Old", "Renamed"):
        (package / "toy.py").write_text(KERNEL_OF_A_TYPE.format(name=name))
        command = [sys.executable, "-c", "import rareweak.toy"]
        assert int(subprocess.check_output(command, env=environment)) == 42
        assert list(tmp_path.rglob("*doubled*.nbi"))
