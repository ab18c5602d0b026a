"""A format that is registered from outside works like the built-in ones."""

import numpy as np
import pytest

from rareweak import InputError, cohorts, data, io
from rareweak.io import registry
from tests.support import assert_level

PEOPLE = [f"p{k}" for k in range(200)]


def read_toy(dataset, _selection):
    """A .toy has a line of digits for each person, and its .who has their ids."""
    calls = [list(map(int, line)) for line in dataset.path.read_text().split()[1:]]
    return data.Genotypes(np.array(calls), dataset.files["who"].read_text().split())


TOY = io.FileFormat(
    name="toy",
    recognise=lambda start: start.content.startswith(b"TOY\n"),
    parts=("toy", "who"),
    matrix=read_toy,
)


@pytest.fixture(autouse=True)
def toy_format():
    io.register(TOY)
    yield
    registry.FORMATS.remove(TOY)


def write_toy(folder, x):
    (folder / "study.toy").write_text("\n".join(["TOY", *("".join(map(str, row)) for row in x)]))
    (folder / "study.who").write_text("\n".join(PEOPLE))
    return folder / "study.toy"


def test_a_toy_format_gives_calibrated_p_values(tmp_path, rng):
    is_case = rng.permutation(200) < 100
    rows = [f"{name},{int(case)}" for name, case in zip(PEOPLE, is_case, strict=True)]
    (tmp_path / "labels.csv").write_text("\n".join(["id,status", *reversed(rows)]))
    labels = io.read_labels(tmp_path / "labels.csv")

    def p_value(frequency_in_cases, seed):
        x = rng.binomial(2, 0.3, (200, 6))
        x[is_case, 2] = rng.binomial(2, frequency_in_cases, 100)
        genotypes = io.read_genotypes(write_toy(tmp_path, x))
        return cohorts.test(genotypes, labels, seed=seed, draws=199, smallest_p=1).combined.p_value

    null = [p_value(0.3, seed) for seed in range(1500)]
    signal = [p_value(0.55, seed) for seed in range(40)]
    assert_level(null, signal=signal, power=0.9, at_least=0.8, within=1.45)


def test_companions_are_found_by_the_prefix_and_are_required(tmp_path):
    path = write_toy(tmp_path, np.ones((200, 3), dtype=int))
    contents = io.open_dataset(tmp_path / "study").contents()
    assert (contents.format, contents.shape, contents.row_names) == ("toy", [200, 3], PEOPLE)
    with pytest.raises(InputError, match="toy file, where regions are needed"):
        io.read_regions(path)
    (tmp_path / "study.who").unlink()
    with pytest.raises(InputError, match=r"study\.toy: .* needs its \.who"):
        io.read_genotypes(path)


def test_a_name_is_registered_once():
    with pytest.raises(InputError, match="already"):
        io.register(TOY)
