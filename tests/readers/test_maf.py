import numpy as np
import pytest

from rareweak import InputError, io
from tests.readers.files import left_out, saved
from tests.support import real_data

MAF = """\
#version 2.4
Hugo_Symbol	Start_Position	Variant_Classification	Tumor_Sample_Barcode	\
Mutation_Status	Validation_Status
TP53	1	Missense_Mutation	t1	Somatic	Valid
TP53	1	Nonsense_Mutation	t1	Somatic	Valid
TP53	2	Silent	t2		Untested
Unknown	3	Missense_Mutation	t2	Somatic	Untested
BRCA1	4	Nonsense_Mutation	t3	Germline	Valid
BRCA1	5	Odd	t3	LOH	Valid
BRCA1	6	Missense_Mutation	t3	None	Invalid
FLT3	7	in_frame_ins	t2	Unknown	Untested
"""
ITD = "FLT3\t8\tITD\tt1\tSomatic\tValid\nFLT3\t8\tITD\tt3\tSomatic\tValid\n"


def test_only_somatic_changes_to_known_genes_count(tmp_path):
    found = io.read_genotypes(saved(tmp_path, MAF))
    assert (list(found.row_ids), list(found.column_ids)) == (["t1", "t2", "t3"], ["FLT3", "TP53"])
    assert np.asarray(found).tolist() == [[0, 1], [1, 0], [0, 0]]
    assert found.somatic_mutations.tolist() == [1, 3, 0]
    assert left_out(found) == {
        "germline, or otherwise not somatic": 3,
        "in no known gene": 1,
        "of the class 'Silent'": 1,
    }


def test_an_unknown_class_is_refused_until_the_classes_are_named(tmp_path):
    dataset = saved(tmp_path, MAF + ITD)
    assert dataset.contents().shape == [3, 2]
    with pytest.raises(InputError, match=r"standard: 'ITD' \(2 rows\)\. .*--classes"):
        io.read_genotypes(dataset)
    with_itd = io.read_genotypes(dataset, classes=["non_silent", "itd"])
    assert np.asarray(with_itd).tolist() == [[1, 1], [1, 0], [1, 0]]
    assert left_out(io.read_genotypes(dataset, classes=["non_silent"]))["of the class 'ITD'"] == 2
    assert np.asarray(io.read_genotypes(dataset, classes=["Silent"])).tolist() == [[0], [1], [0]]
    with pytest.raises(InputError, match="'Misense'"):
        io.read_genotypes(dataset, classes=["Misense", "ITD"])


def test_every_row_of_a_real_maf_is_accounted_for():
    found = io.read_genotypes(real_data("laml/tcga_laml.maf.gz"))
    counts = {"Silent": 449, "RNA": 10, "Intron": 8, "IGR": 5, "5'Flank": 3}
    assert left_out(found) == {f"of the class {name!r}": count for name, count in counts.items()}
    assert found.somatic_mutations.sum() == 2207
