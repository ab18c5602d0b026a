"""Run the benchmarks and print Markdown tables: `python -m benchmarks [name ...]`."""

import importlib
import os
import sys

# Set before NumPy and the peers start their thread pools.
for variable in (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "RAREWEAK_THREADS",
):
    os.environ[variable] = "1"

SUITES = (
    "site_updates",
    "whole_tests",
    "cached_tests",
    "ising_speed",
    "mixture_nulls",
    "boundaries",
    "power_grids",
    "cohort_power",
    "job_queue",
    "genomics",
    "score_scans",
    "tables",
    "genes",
    "reports",
    "small_p",
    "interfaces",
    "under_load",
)
# gene_levels, gene_power, score_levels and conditional_levels measure error rates, and run only
# when they are named.


def main() -> None:
    importlib.import_module("rareweak").configure(threads=1)
    for name in sys.argv[1:] or SUITES:
        print(f"\n## {name}\n")
        importlib.import_module(f"benchmarks.{name}").main()


main()
