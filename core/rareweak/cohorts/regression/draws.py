"""From the residuals of a set's carriers to its scores, for 64 draws at a time.

Everyone else enters only through Q'e and the sites' remainders. Given the sums of the carriers'
classes those are normal, so a draw costs the carriers and not the cohort.
"""

from typing import NamedTuple

import numpy as np

from rareweak.arrays import Bools, Floats, Int32s, Ints, Singles
from rareweak.cohorts.calls import MISSING
from rareweak.cohorts.carriers import Carriers, People
from rareweak.cohorts.regression.residuals import CarrierClasses
from rareweak.cohorts.regression.scores import LEAST_DOSAGE, RegressionScores, needs_projection
from rareweak.cohorts.statistics import SiteMasks, add_up
from rareweak.compiled.blocks import empty_blocks
from rareweak.compiled.functions import polynomial
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, load, store

_NO_VARIANCE = 1e-5  # above the rounding of single precision


class ScoreMap(NamedTuple):
    """The linear map from a state to the rows of scores: the sites, and then each mask's two sums.

    A state holds the sum of each class, and then some standard normals.
    """

    starts: Ints
    classes: Ints
    copies: Singles
    """With the two before: the classes that carry each site, and their dosages."""
    normal_parts: Singles
    """[part, state]: Q'e, and then the standardized remainders."""
    remainders: Ints
    """The site of each remainder."""
    shapes: Singles
    """[remainder, 4]: the Cornish-Fisher polynomial that restores its scale, skew and kurtosis."""
    projected: Ints
    """The rows that are adjusted for the covariates."""
    loadings: Singles
    """[projected row, covariate]."""

    @property
    def state_size(self) -> int:
        return int(self.normal_parts.shape[1])


def score_map(sites: RegressionScores, masks: SiteMasks) -> tuple[CarrierClasses, ScoreMap]:
    """The classes whose sums are drawn, and the map from those to scores."""
    model, columns = sites.model, sites.model.basis.shape[1]
    classes, starts, carried, copies = _classes(sites.carriers, sites.is_normal)
    remainders, loadings = np.flatnonzero(sites.has_remainder), sites.loadings.copy()
    covariance, parts = model.basis_covariance, model.basis[classes.people]
    shapes = np.empty((0, 4))
    if len(remainders):
        dense, own_loadings = _remainders(sites, remainders)
        loadings[remainders] -= own_loadings
        loadings[sites.is_normal] = 0
        deviations, covariance = _with_remainders(dense, sites)
        parts = np.column_stack([parts, dense[:, classes.people].T / deviations])
        is_normal = sites.is_normal[remainders]
        shapes = deviations[:, np.newaxis] * _cornish_fisher(
            sites.skews[remainders] * is_normal, sites.kurtoses[remainders] * is_normal
        )
    means, variances = _class_means(classes.starts, parts, model.variances[classes.people])
    sum_loadings = masks.sums(loadings).reshape(-1, columns)
    is_projected = np.append(sites.is_projected, _sums_need_projection(sites, masks, sum_loadings))
    loadings = np.vstack([loadings, sum_loadings])[is_projected]
    if len(loadings) < columns:  # only the combinations of the covariates that are used are drawn
        directions = np.eye(
            len(covariance), len(loadings) + len(remainders), len(loadings) - columns
        )
        directions[:columns, : len(loadings)] = loadings.T
        means, covariance = means @ directions, directions.T @ covariance @ directions
        loadings = np.eye(len(loadings))
    values, vectors = np.linalg.eigh(covariance - means.T @ (means * variances[:, np.newaxis]))
    rest = vectors[:, values > _NO_VARIANCE] * np.sqrt(values[values > _NO_VARIANCE])
    return classes, ScoreMap(
        starts,
        carried,
        copies,
        np.column_stack([means.T, rest]).astype(np.float32, order="C"),
        remainders,
        shapes.astype(np.float32),
        np.flatnonzero(is_projected),
        loadings.astype(np.float32, order="C"),
    )


def _sums_need_projection(sites: RegressionScores, masks: SiteMasks, loadings: Floats) -> Bools:
    """Judged by the variance that the sum would have without LD, which is 1."""
    alleles = np.add.reduceat(sites.alleles[masks.sites], masks.starts[:-1]).repeat(2)
    removed = (loadings**2).sum(axis=1)
    return needs_projection(alleles, 1 + removed, np.ones(len(removed)))


def _remainders(sites: RegressionScores, chosen: Ints) -> tuple[Singles, Floats]:
    """As [site, individual], adjusted for the covariates; and the loadings that were removed."""
    model, means = sites.model, sites.means[chosen, np.newaxis].astype(np.float32)
    dense = sites.carriers.of_sites(chosen).dense_copies()
    for row in np.flatnonzero(~sites.is_normal[chosen]):
        dense[row, (dense[row] >= LEAST_DOSAGE) & (dense[row] != MISSING)] = 0
    np.copyto(dense, means, where=dense == MISSING)
    basis = model.basis.astype(np.float32)
    loadings = dense @ (basis * model.weights[:, np.newaxis].astype(np.float32))
    dense -= loadings @ basis.T
    return dense, loadings.astype(np.float64)


def _with_remainders(dense: Singles, sites: RegressionScores) -> tuple[Floats, Floats]:
    """The remainders' standard deviations, and the covariance of all the normal parts."""
    model = sites.model
    weighted = dense * model.variances.astype(np.float32)
    products = (weighted @ dense.T).astype(np.float64)
    deviations = np.sqrt(np.maximum(products.diagonal(), 1e-30))
    cross = (weighted @ model.basis.astype(np.float32)) / deviations[:, np.newaxis]
    correlations = products / np.outer(deviations, deviations)
    return deviations, np.block([[model.basis_covariance, cross.T], [cross, correlations]])


def _cornish_fisher(skews: Floats, kurtoses: Floats) -> Floats:
    """[site, 4], from the highest power down. Small skews keep it increasing wherever z goes."""
    cubic = np.maximum(kurtoses / 24 - skews**2 / 18, -5e-4)
    return np.column_stack([cubic, skews / 6, 1 - 3 * cubic - skews**2 / 36, -skews / 6])


@kernel
def _classes(carriers: Carriers, is_normal: Bools) -> tuple[CarrierClasses, Ints, Ints, Singles]:
    """By refining a partition, site by site. Gives the classes, and those that carry each site."""
    label: Int32s = np.zeros(carriers.individuals, dtype=np.int32)
    children = np.zeros((len(carriers.people) + 1, 2), dtype=np.int32)  # with 1 and 2 copies
    people, count, labels = np.empty(len(carriers.people), dtype=np.uint32), 0, 1
    for sparse in np.flatnonzero(~is_normal):
        first_new = labels
        for entry in range(carriers.starts[sparse], carriers.starts[sparse + 1]):
            person, dosage = carriers.people[entry], carriers.copies[entry]
            if dosage >= LEAST_DOSAGE:
                old, side = label[person], int(dosage == 2)
                is_hard = dosage == 1 or dosage == 2  # noqa: PLR1714 - quicker in numba
                people[count], count = person, count + (old == 0)
                if is_hard and children[old, side] >= first_new:
                    label[person] = children[old, side]
                else:
                    label[person], labels = labels, labels + 1
                    children[old, side] = label[person] if is_hard else children[old, side]
    classes, numbers = _by_label(people[:count], label, labels)
    starts, size = np.zeros(len(is_normal) + 1, dtype=np.int64), 0
    carried = np.empty(len(carriers.people), dtype=np.int64)
    copies, last_site = np.empty(len(carriers.people), dtype=np.float32), np.full(labels, -1)
    for site in range(len(is_normal)):
        for entry in range(carriers.starts[site], carriers.starts[site + 1]):
            own, dosage = label[carriers.people[entry]], carriers.copies[entry]
            if not is_normal[site] and dosage >= LEAST_DOSAGE and last_site[own] != site:
                carried[size], copies[size], last_site[own] = numbers[own], dosage, site
                size += 1
        starts[site + 1] = size
    return classes, starts, carried[:size], copies[:size]


@kernel
def _by_label(people: People, label: Int32s, labels: int) -> tuple[CarrierClasses, Ints]:
    """The people sorted by label, and the class that each label became."""
    places, numbers = np.zeros(labels, dtype=np.int64), np.empty(labels, dtype=np.int64)
    for person in people:
        places[label[person]] += 1
    starts, count, ordered = np.zeros(labels + 1, dtype=np.int64), 0, np.empty_like(people)
    for each in range(labels):
        size, places[each], numbers[each] = places[each], starts[count], count
        starts[count + 1], count = starts[count] + size, count + (size > 0)
    for person in people:
        ordered[places[label[person]]] = person
        places[label[person]] += 1
    return CarrierClasses(starts[: count + 1], ordered), numbers


@kernel
def _class_means(starts: Ints, parts: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The regression of each normal part on each class's sum, and the variance of that sum."""
    means, totals = np.zeros((len(starts) - 1, parts.shape[1])), np.zeros(len(starts) - 1)
    for index in range(len(totals)):
        for entry in range(starts[index], starts[index + 1]):
            totals[index] += variances[entry]
            for part in range(parts.shape[1]):
                means[index, part] += variances[entry] * parts[entry, part]
        for part in range(parts.shape[1]):
            means[index, part] /= max(totals[index], 1e-300)
    return means, totals


@kernel
def empty_scores(mapping: ScoreMap, masks: SiteMasks, blocks: int) -> Singles:
    """[block, row, lane]. The rows are the sites, each mask's two sums, and the normal parts."""
    rows = len(mapping.starts) - 1 + 2 * len(masks.scales) + len(mapping.normal_parts)
    return empty_blocks(blocks, rows)


@kernel
def fill_scores(mapping: ScoreMap, masks: SiteMasks, state: Singles, scores: Singles) -> None:
    """From one block of states."""
    sites, columns = len(mapping.starts) - 1, mapping.loadings.shape[1]
    parts, zero = scores[sites + 2 * len(masks.scales) :], load(state, 0, LANES) * 0
    for part in range(0, len(parts), 2):  # two at a time, which share each load
        other = min(part + 1, len(parts) - 1)
        total = other_total = zero
        for index in range(len(state)):
            value = load(state, index, LANES)
            total += value * mapping.normal_parts[part, index]
            other_total += value * mapping.normal_parts[other, index]
        store(parts, part, total)
        store(parts, other, other_total)
    for site in range(sites):
        total = zero
        for entry in range(np.uint64(mapping.starts[site]), np.uint64(mapping.starts[site + 1])):
            total += load(state, mapping.classes[entry], LANES) * mapping.copies[entry]
        store(scores, site, total)
    for index, site in enumerate(mapping.remainders):
        a, b, c, d = mapping.shapes[index]
        remainder = polynomial(load(parts, columns + index, LANES), (a, b, c, d))
        store(scores, site, load(scores, site, LANES) + remainder)
    add_up(masks, scores, scores[sites:])
    for index, row in enumerate(mapping.projected):
        total = load(scores, row, LANES)
        for column in range(columns):
            total -= load(parts, column, LANES) * mapping.loadings[index, column]
        store(scores, row, total)
