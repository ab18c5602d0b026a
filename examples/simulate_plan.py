"""Write the study that docs/planning.md plans: `python examples/simulate_plan.py FOLDER CASES`.

It has as many controls as cases, and 300 genes of ten rare variants. In every tenth gene, five of
the variants have an odds ratio of 3.
"""

import sys
from pathlib import Path

import numpy as np
from bed_reader import to_bed

GENES, CAUSAL, ODDS_RATIO = 300, 5, 3
FREQUENCIES = np.linspace(0.0005, 0.005, 10)

rng, folder, cases = np.random.default_rng(1), Path(sys.argv[1]), int(sys.argv[2])
folder.mkdir(exist_ok=True)

odds = np.tile(FREQUENCIES / (1 - FREQUENCIES), (GENES, 1))
for gene_odds in odds[::10]:
    gene_odds[rng.choice(len(FREQUENCIES), CAUSAL, replace=False)] *= ODDS_RATIO
groups = (odds / (1 + odds)).ravel(), np.tile(FREQUENCIES, GENES)
x = np.vstack([rng.binomial(2, each, (cases, odds.size)).astype(np.int8) for each in groups])

gene, offset = np.divmod(np.arange(odds.size), len(FREQUENCIES))
chromosome, start = 1 + gene // 50, 100_000 * (gene % 50)
ids = [f"person{k}" for k in range(len(x))]
variants = {"chromosome": chromosome.astype(str), "bp_position": start + 1 + offset}
to_bed(folder / "study.bed", x, {"iid": ids, **variants})

people = (f"{name}\t{int(k < cases)}\n" for k, name in enumerate(ids))
(folder / "people.tsv").write_text("IID\tdisease\n" + "".join(people))
firsts = np.flatnonzero(offset == 0)
genes = (f"{chromosome[k]}\t{start[k]}\t{start[k] + 100}\tGENE{gene[k]}\n" for k in firsts)
(folder / "genes.bed").write_text("".join(genes))
