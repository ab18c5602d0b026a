"""Figure 1 of Mukherjee, Mukherjee and Yuan (2018), from exact power.

Run `python examples/figure_1.py figure_1.png`.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from rareweak import ising, power
from rareweak.power.plot import draw

EXPONENTS = np.linspace(0.01, 0.99, 50)
TESTS = {0.5: "magnetization", 1.0: "magnetization", 1.5: "centered"}

figure = Figure(figsize=(13, 4.3), dpi=90, layout="constrained")
panels = figure.subplots(1, len(TESTS), sharey=True)
for panel, (theta, statistic) in zip(panels, TESTS.items(), strict=True):
    result = power.of_ising(
        ising.curie_weiss(theta, n=1000), sparsity_exponents=EXPONENTS, strength_exponents=EXPONENTS
    )
    shading = draw(panel, result, statistic)
    panel.set_title(f"θ = {theta:g}, {statistic}")
    panel.label_outer()
figure.colorbar(shading, ax=panels, label="power at level 0.05")
figure.savefig(sys.argv[1])
