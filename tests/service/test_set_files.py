"""The options for files of sets and regions, from the command and through a service."""

import numpy as np
import pytest

from tests.readers.files import write_genotypes
from tests.service.command import refusal, table


@pytest.fixture
def scan(tmp_path, rng):
    """Of sites at 100, 200, 300 and 400."""
    write_genotypes(tmp_path, rng.binomial(2, 0.4, (30, 4)))
    labels = "".join(f"p{k},{label}\n" for k, label in enumerate(np.arange(30) % 2))
    (tmp_path / "labels.csv").write_text("id,status\n" + labels)
    return ["scan", "--x", tmp_path / "cohort.vcf", "--labels", tmp_path / "labels.csv"]


@pytest.mark.parametrize(
    ("content", "options", "used"),
    [
        ('1\th\tgene\t150\t250\t.\t+\t.\tgene_id "A";\n', ["--flank", 50, "--regions"], "3"),
        (
            "chr,start,end,locus\n1,100,200,A\n",
            ["--counted-from", 0, "--set-column", "locus", "--regions"],
            "1",
        ),
        ("A\trs2\trs1\n", ["--set-format", "gmt", "--sets"], "1"),
        ("A var 1:100_G/A rs2\nA anno lof lof\n", ["--sets"], "2"),
    ],
)
def test_here_and_on_a_service(client, tmp_path, scan, content, options, used):
    (tmp_path / "genes.txt").write_text(content)
    for where in ([], ["--url", client.base_url]):
        (row,) = table(*scan, *where, *options, tmp_path / "genes.txt")
        assert (row["id"], row["sites_used"]) == ("A", used)


def test_a_flank_needs_regions(scan):
    assert "flank widens regions" in refusal(*scan, "--window", 100, "--flank", 5)
