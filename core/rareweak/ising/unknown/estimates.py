"""Estimating a model's unknown parameters, with standard errors that allow for the dependence."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rareweak import resources
from rareweak.arrays import Bools, Floats
from rareweak.data.messages import listing
from rareweak.errors import invalid
from rareweak.frames import Record, Tabular
from rareweak.inputs import InputFile, LeftOut
from rareweak.ising.calls import SpinCalls
from rareweak.ising.fitting import DEFAULT_PENALTY
from rareweak.ising.unknown.terms import Maximum, Terms
from rareweak.plans import Task
from rareweak.version import __version__


@dataclass(frozen=True)
class ParameterEstimate:
    """A maximum pseudo-likelihood estimate."""

    value: float
    standard_error: float


@dataclass(frozen=True)
class Estimates(Tabular):
    """The estimates of a model's unknown parameters."""

    n: int
    version: str
    estimates: dict[str, ParameterEstimate]
    """Those that are unknown of `theta`, `field`, and each covariate's coefficient by its name."""
    penalty: float
    """0, unless one was asked for, or the data have no finite estimate without one."""
    coupling: ParameterEstimate | None = None
    """Of a graph whose theta is unknown: the coupling of one edge, or of a weight of 1."""
    left_out: list[LeftOut] | None = None
    """The sites that did not count, by reason."""
    inputs: list[InputFile] | None = None

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        rows = [{"parameter": name, **each} for name, each in result["estimates"].items()]
        coupling = result.get("coupling")
        return [*rows, {"parameter": "coupling", **coupling}] if coupling else rows


def plan_estimates(calls: SpinCalls, penalty: float | None) -> Task[Estimates]:
    """Without a `penalty`, the default one is used only if the estimates would be infinite."""
    model, unknowns = calls.model, calls.model.unknowns
    if unknowns is None:
        raise invalid(("model", "unknown"), "or covariates must say what there is to estimate.")
    if unknowns.theta and unknowns.field and model.uniform and len(calls.up) == 1:
        raise invalid(
            ("model", "unknown"),
            "has theta and field, which one vector cannot tell apart if all pairs are coupled "
            "alike. Give one of them, or several rows.",
        )
    terms = Terms.of(model, calls.covariates, theta=unknowns.theta, intercept=unknowns.field)
    covariates = unknowns.covariate_names
    if terms.to_given.shape[0] > terms.to_given.shape[1]:
        problem = f"has a column that is constant or follows from others: {listing(covariates)}."
        raise invalid(("model", "covariates"), problem)
    free = calls.free_sites()
    calls = calls.holding(free, in_every_row=False)
    seconds = len(free) * (3e-7 * model.n + 4e-8 * model.couplings.nnz)

    def run() -> Estimates:
        resources.require_time(seconds, "x", "Send less of")
        pulls, used = terms.pulls(calls.up), penalty or 0.0
        found = terms.maximize(calls.up, pulls, free, used)
        if not found.is_finite and penalty is None:
            found = terms.maximize(calls.up, pulls, free, used := DEFAULT_PENALTY)
        estimates = _named(terms, found, _covariance(terms, calls.up, pulls, free, found))
        names = ["field"] * unknowns.field + covariates + ["theta"] * unknowns.theta
        by_name = dict(zip(names, estimates, strict=True))
        by_name = {name: by_name[name] for name in ["theta"] * unknowns.theta + names}
        coupling, unit = None, model.layout.edge_coupling
        if unknowns.theta and unit:
            coupling = ParameterEstimate(
                estimates[-1].value * unit, estimates[-1].standard_error * unit
            )
        return Estimates(
            model.n,
            __version__,
            by_name,
            used,
            coupling,
            calls.left_out or None,
            calls.inputs or None,
        )

    return Task(seconds, run)


def _named(terms: Terms, found: Maximum, covariance: Floats) -> list[ParameterEstimate]:
    """In the caller's terms: for the intercept and each covariate as given, and last theta."""
    change, size = np.eye(len(covariance)), len(terms.to_given)
    unknowns = terms.model.unknowns
    change[:size, :size] = terms.to_given * (2 if unknowns and unknowns.is_zero_one else 1)
    errors = np.sqrt(np.diag(change @ covariance @ change.T))
    return list(map(ParameterEstimate, (change @ found.coefficients).tolist(), errors.tolist()))


def _covariance(terms: Terms, up: Bools, pulls: Floats, free: Bools, found: Maximum) -> Floats:
    """Godambe's sandwich. Its filling, the variance of the slope, is the curvature plus the
    covariances of neighbours: a residual is uncorrelated with whatever does not involve its site.
    """
    theta, filling = terms.theta(found.coefficients), found.curvature.copy()
    for row in zip(up, pulls, free, found.local_fields, strict=True):
        resources.checkpoint()
        filling += _of_neighbours(terms, theta, *row)
    bread: Floats = np.linalg.pinv(found.curvature, hermitian=True).astype(np.float64)
    sandwich: Floats = bread @ (filling + filling.T) @ bread / 2
    # A very small sample can make the estimate of the filling indefinite.
    return sandwich if np.linalg.eigvalsh(sandwich).min() > 0 else bread


def _of_neighbours(
    terms: Terms, theta: float, up: Bools, pulls: Floats, free: Bools, local_fields: Floats
) -> Floats:
    """The sum over neighbours i and j of Cov(r_i f_i, r_j f_j), for residuals r and terms f.

    Given the other spins, E[r_i g] is v_i / 2 times the change in g as site i goes from -1 to +1.
    """
    model, spins, means = terms.model, np.where(up, 1.0, -1.0), np.tanh(local_fields)
    values = np.column_stack([terms.design, pulls]) if terms.has_theta else terms.design
    variances = (1 - means**2) * free
    weighted = values * variances[:, np.newaxis]
    if model.uniform:  # each coupling is so weak that the changes are derivatives
        total = weighted.sum(axis=0)
        result = -theta * model.uniform * (np.outer(total, total) - weighted.T @ weighted)
        result[-1, -1] += (
            terms.has_theta * model.uniform**2 * (variances.sum() ** 2 - variances @ variances)
        )
        return np.asarray(result)
    g = model.couplings
    own, other = spins.repeat(np.diff(g.indptr)), g.indices
    flipped = np.tanh(local_fields[other] - 2 * theta * g.data * own)  # j's mean if i changed
    changes = sparse.csr_array(
        (own * (flipped - means[other]) * free[other], other, g.indptr), g.shape
    )
    result = weighted.T @ (changes @ values) / 2
    if terms.has_theta:
        through_pulls = sparse.csr_array(
            (g.data * (spins[other] - flipped), other, g.indptr), g.shape
        )
        result[:, -1] += weighted.T @ (through_pulls @ free)
    return np.asarray(result)
