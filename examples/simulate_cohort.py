"""Write a simulated study to try rareweak on: `python examples/simulate_cohort.py FOLDER`.

It has 200 genes of 40 variants, and two populations that differ both in their allele frequencies
and in their risk. In GENE40 one variant has a strong effect; in GENE130 many have weak ones.
In GENE170, the variants that cause a loss of function lower LDL, which also rises with age.
"""

import sys
from pathlib import Path

import numpy as np
from bed_reader import to_bed

PEOPLE, GENES, VARIANTS = 3000, 200, 40

rng, folder = np.random.default_rng(1), Path(sys.argv[1])
folder.mkdir(exist_ok=True)

population = np.arange(PEOPLE) % 2
frequencies = np.geomspace(0.005, 0.3, VARIANTS) * rng.uniform(0.7, 1.3, (2, GENES, VARIANTS))
x = rng.binomial(2, frequencies.reshape(2, -1)[population]).astype(np.int8)
effects = np.zeros((GENES, VARIANTS))
effects[40, 35], effects[130, 16::2] = 0.5, 0.28 * rng.choice([-1, 1], 12)
log_odds = x @ effects.ravel() + population - 1
is_case = rng.random(PEOPLE) < 1 / (1 + np.exp(-log_odds))

gene = np.arange(GENES).repeat(VARIANTS)
chromosome, start = 1 + gene // 50, 100_000 * (gene % 50)
ids = [f"person{k}" for k in range(PEOPLE)]
variants = {
    "sid": [f"v{k}" for k in range(len(gene))],
    "chromosome": chromosome.astype(str),
    "bp_position": start + 500 * np.tile(np.arange(1, VARIANTS + 1), GENES),
    "allele_1": ["T"] * len(gene),
    "allele_2": ["C"] * len(gene),
}
to_bed(folder / "study.bed", x, {"iid": ids, **variants})

category = np.tile(["lof"] * 10 + ["missense", "synonymous", "missense"] * 10, GENES)
category[effects.ravel() != 0] = "missense"
annotations = (f"v{k}\tGENE{gene[k]}\t{category[k]}\n" for k in range(len(gene)))
(folder / "annotations.txt").write_text("".join(annotations))
(folder / "masks.txt").write_text("lof\tlof\ncoding\tlof,missense\n")

age, knocked_out = (
    rng.integers(40, 70, PEOPLE),
    x[:, (gene == 170) & (category == "lof")].sum(axis=1),
)
ldl = 2 + 0.03 * age + 0.3 * population - 0.3 * knocked_out + rng.normal(0, 0.8, PEOPLE)
people = (
    f"{ids[k]}\t{int(is_case[k])}\t{'AB'[population[k]]}\t{age[k]}\t{ldl[k]:.2f}\n"
    for k in rng.permutation(PEOPLE)
)
(folder / "people.tsv").write_text("IID\tdisease\tpopulation\tage\tldl\n" + "".join(people))
genes = (
    f"chr{chromosome[k]}\t{start[k]}\t{start[k] + 25_000}\tGENE{gene[k]}\n"
    for k in range(0, len(gene), VARIANTS)
)
(folder / "genes.bed").write_text("".join(genes))
