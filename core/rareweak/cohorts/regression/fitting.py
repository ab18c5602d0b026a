"""The regressions of a trait on its covariates, which are fitted once for all sets."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, special

from rareweak.arrays import Bools, Floats

_COLLINEAR = 1e-8  # the share of a column's variance that the earlier ones must leave
_ITERATIONS = 100
_CONVERGED = 1e-14
_CERTAIN = 15.0  # log odds that only separation leads to
_LEAST_OPEN = 0.25
_LONGEST_STEP = 5.0  # of a log variance, so that its exponential cannot overflow
_LEAST_SQUARE = 0.01  # keeps the fitted variance positive where residuals are 0


def unit(covariates: Floats) -> Floats:
    """Centred, and of length 1 unless constant, in whatever units the columns were."""
    ranges = np.ptp(covariates, axis=0)
    centred = (covariates - covariates.mean(axis=0)) / np.where(ranges > 0, ranges, 1)
    return np.asarray(centred / np.where(ranges > 0, np.linalg.norm(centred, axis=0), 1))


def independent_columns(centred: Floats) -> Bools:
    """Whether each `unit` column adds anything to the intercept and the columns before it."""
    varies = np.ptp(centred, axis=0) > 0
    left = centred.T @ centred
    kept = np.zeros(len(left), dtype=np.bool_)
    for column in range(len(left)):
        kept[column] = varies[column] and left[column, column] > _COLLINEAR
        if kept[column]:
            left -= np.outer(left[column], left[column] / left[column, column])
    return kept


def orthonormal(design: Floats, weights: Floats | None = None) -> Floats:
    """Q with the span of `design`, such that Q'WQ is the identity."""
    for _ in range(2):  # the second pass removes the rounding error of the first
        weighted = design if weights is None else design * weights[:, np.newaxis]
        upper = linalg.cholesky(design.T @ weighted)
        design = design @ linalg.solve_triangular(upper, np.eye(len(upper)))
    return design


def logistic(basis: Floats, labels: Floats, offset: Floats) -> tuple[Floats, bool]:
    """Each individual's log odds, and whether they needed Firth's penalty.

    A batch without cases gets log odds far below 0, and so drops out, as it would from a
    permutation. The penalty would give it half a case, which makes the test conservative. It is
    used only where separation would leave little of the cohort.
    """
    start = offset - offset.mean() + special.logit(labels.mean())

    def information(log_odds: Floats) -> tuple[Floats, Floats]:
        weights = special.expit(log_odds) * special.expit(-log_odds)
        return basis.T @ (basis * weights[:, np.newaxis]), weights

    def loss(log_odds: Floats) -> float:
        return float(np.logaddexp(0, log_odds).sum() - labels @ log_odds)

    def step(log_odds: Floats) -> Floats:
        gradient = basis.T @ (labels - special.expit(log_odds))
        return np.asarray(basis @ (linalg.pinvh(information(log_odds)[0]) @ gradient))

    def firth_loss(log_odds: Floats) -> float:
        return loss(log_odds) - float(np.linalg.slogdet(information(log_odds)[0])[1]) / 2

    def firth_step(log_odds: Floats) -> Floats:
        (matrix, weights), means = information(log_odds), special.expit(log_odds)
        solved = basis @ linalg.pinvh(matrix)
        leverages = weights * np.einsum("ik,ik->i", solved, basis)
        return np.asarray(solved @ (basis.T @ (labels - means + leverages * (0.5 - means))))

    fitted = _minimized(loss, step, start)
    is_open = np.abs(fitted) < _CERTAIN
    if min(is_open[labels == 0].mean(), is_open[labels == 1].mean()) >= _LEAST_OPEN:
        return fitted, False
    return _minimized(firth_loss, firth_step, start), True


def residual_scales(basis: Floats, residuals: Floats) -> Floats:
    """Each individual's standard deviation, by a log-link gamma regression of squared residuals."""
    squares = residuals**2 + _LEAST_SQUARE * np.mean(residuals**2)

    def step(logs: Floats) -> Floats:
        change = basis @ (basis.T @ (squares * np.exp(-logs) - 1))
        return np.asarray(change / max(1.0, np.abs(change).max() / _LONGEST_STEP))

    log_variances = _minimized(
        lambda logs: float(squares @ np.exp(-logs) + logs.sum()),
        step,
        np.full(len(squares), np.log(squares.mean())),
        tolerance=1e-7,
    )
    return np.exp(log_variances / 2)


def _minimized(
    loss: Callable[[Floats], float],
    step: Callable[[Floats], Floats],
    point: Floats,
    tolerance: float = _CONVERGED,
) -> Floats:
    """By Fisher scoring. A step that would raise the loss is halved until it does not."""
    value = loss(point)
    for _ in range(_ITERATIONS):
        change = step(point)
        slack = tolerance * len(point)
        while (lower := loss(point + change)) > value + slack:
            change /= 2
        point, gain, value = point + change, value - lower, lower
        if gain <= slack:
            break
    return point
