"""`fit`: the unknown parameters of a model, or without one, a whole model."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks
from rareweak.errors import invalid
from rareweak.ising.calls import SpinCalls
from rareweak.ising.fitting import DEFAULT_NEIGHBOURS, DEFAULT_PENALTY, plan_couplings
from rareweak.ising.models.model import Model
from rareweak.ising.operations import as_null_model
from rareweak.ising.unknown.estimates import plan_estimates
from rareweak.plans import Task, planned


@planned
def fit(
    x: ArrayLike,
    model: Model | None = None,
    *,
    neighbours: int | None = None,
    penalty: float | None = None,
) -> Task[Any]:
    """Estimate what `model` leaves unknown, or without one, all of Q and the field.

    Both maximize the pseudo-likelihood.

    Parameters
    ----------
    x : LabelledMatrix or array of shape (rows, sites)
        Spins, as 0/1, -1/+1 or booleans. With a model it may be one vector, and NaN or None is a
        site without a call.
    model : Model, optional
        One that has `unknown` parameters or `covariates`. All the rows share their values.
    neighbours : int, optional
        Without a model: each site may be coupled to this many of those most correlated with it.
        The default is 10.
    penalty : float, optional
        The precision of a normal prior on each coupling. The default is 4; but with a model there
        is none, unless the estimates would be infinite.

    Returns
    -------
    Estimates
        With a model: each parameter's value, and a standard error that allows for the dependence.
    Model
        Without one. It is marked `estimated`, so it can be described and sampled, but tests refuse
        it. To test against the rows, give them as `reference`.

    Examples
    --------
    >>> from rareweak import ising
    >>> x = ising.sample(ising.lattice(1.0, [80, 80]), seed=1).samples[0]
    >>> theta = ising.fit(x, ising.lattice(shape=[80, 80], unknown=["theta"])).estimates["theta"]
    >>> abs(theta.value - 1.0) < 3 * theta.standard_error < 0.15
    True
    >>> model = ising.fit([[1, 1, 0], [0, 0, 1], [0, 0, 0], [1, 1, 1]] * 10)
    >>> bool(model.couplings[0, 1] > 0), model.estimated
    (True, True)
    """
    if penalty is not None:
        penalty = checks.number(penalty, "penalty", 1e-3, 1e9)
    if model is None:
        count = DEFAULT_NEIGHBOURS if neighbours is None else neighbours
        return plan_couplings(x, count, penalty or DEFAULT_PENALTY)
    if neighbours is not None:
        raise invalid(("neighbours",), "is for a fit without a model, which has its own graph.")
    return plan_estimates(SpinCalls.of(x, _axes(x), as_null_model(model)), penalty)


def _axes(x: Any) -> int:
    """1 for a vector, and 2 for rows."""
    return 1 if np.ndim(x[:1] if isinstance(x, list | tuple) else x) == 1 else 2
