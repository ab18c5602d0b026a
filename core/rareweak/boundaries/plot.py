"""A boundary curve as a picture."""

from typing import TYPE_CHECKING

import numpy as np

from rareweak.boundaries.named import Curve

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BLUE, _ORANGE = "#0072b2", "#d55e00"


def plot(curve: Curve) -> "Figure":
    """Draw a detection boundary as a phase diagram, with sparsity across and strength up.

    Parameters
    ----------
    curve : Curve
        The result of `boundaries.curve`. Its boundary at a given n, if it has one, is dashed.

    Returns
    -------
    matplotlib.figure.Figure
        The picture. Write it to a file with its `savefig` method.

    Examples
    --------
    >>> from rareweak import boundaries, mixtures
    >>> figure = boundaries.plot(boundaries.curve(mixtures.Normal()))
    >>> figure.axes[0].get_title()
    'Detection boundary: normal'
    """
    from matplotlib.figure import Figure  # noqa: PLC0415 - slow to import

    strengths = [point.r for point in curve.points]
    limits = np.array([point.beta_star for point in curve.points])
    finite = np.array([point.finite_n_beta for point in curve.points], dtype=np.float64)
    left = min(0.45, np.nanmin(finite, initial=1) - 0.02)

    figure = Figure(figsize=(6.4, 4.8), dpi=120, layout="constrained")
    axes = figure.subplots()
    axes.fill_betweenx(
        strengths, left, limits, color=_BLUE, alpha=0.12, label="detectable as n grows"
    )
    axes.plot(limits, strengths, color=_BLUE, linewidth=2, label="β*")
    if curve.n is not None:
        axes.plot(finite, strengths, "--", color=_ORANGE, linewidth=2, label=f"at n = {curve.n:g}")
    axes.set(
        xlim=(left, 1.02),
        ylim=(strengths[0], strengths[-1]),
        xlabel="sparsity β: a fraction $n^{-β}$ is signal",
        ylabel=f"strength {curve.parameter}",
        title=f"Detection boundary: {curve.kind}",
    )
    axes.grid(alpha=0.25)
    axes.legend()
    return figure
