"""PLINK names the people of a VCF or a BGEN as FID_IID, while their tables keep two columns."""

import pytest

from rareweak import InputError, cohorts, io
from tests.readers.files import saved, vcf_text

TABLE = "FID IID y\ng 2 0\nf 1 1\ng 1 0\nf 2 1\nh 1 1\n"


def with_people(folder, people):
    text = vcf_text(people, [("1", 100, "rs1", "A", "G", "0/1", "0/1", "0/0", "0/0")])
    x = io.read_genotypes(saved(folder, text, "cohort.vcf"))
    return cohorts.test(x, io.read_labels(saved(folder, TABLE, "labels.txt")), seed=1)


def test_a_table_with_families_is_joined_to_pasted_ids(tmp_path):
    found = with_people(tmp_path, ["f_1", "f_2", "g_1", "g_2"])
    assert (found.case_carriers, found.control_carriers) == (2, 0)
    assert [(join.matched, join.unmatched) for join in found.joins] == [(4, ["h_1"])]


def test_pasted_ids_of_other_families_match_no_one(tmp_path):
    with pytest.raises(InputError, match="none of the ids"):
        with_people(tmp_path, ["a_1", "a_2", "b_1", "b_2"])
