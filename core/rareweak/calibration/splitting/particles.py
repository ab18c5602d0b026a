"""Copying single data sets between blocks of 64."""

import numpy as np

from rareweak.arrays import Ints, Singles, Words
from rareweak.calibration.splitting.markov_kernel import States
from rareweak.compiled.blocks import empty_blocks
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, load, store, where


def chosen(states: States, indices: Ints) -> States:
    """New blocks that hold the data sets at `indices`."""
    return _chosen_bits(states, indices) if states.ndim == 2 else _chosen_numbers(states, indices)


def accept(states: States, proposals: States, masks: Words, moved: States) -> None:
    """Fill `moved` with the proposals in the lanes of each block's mask, and otherwise `states`.

    It may overwrite `proposals`, and `moved` may be `states`.
    """
    (_accept_bits if states.ndim == 2 else _accept_numbers)(states, proposals, masks, moved)


@kernel
def _chosen_bits(states: Words, indices: Ints) -> Words:
    found = np.zeros((len(indices) // LANES, states.shape[1]), dtype=np.uint64)
    for place, index in enumerate(indices):
        source, target = states[index // LANES], found[place // LANES]
        old, new = np.uint64(index % LANES), np.uint64(place % LANES)
        for site in range(len(source)):
            target[site] |= ((source[site] >> old) & np.uint64(1)) << new
    return found


@kernel
def _chosen_numbers(states: Singles, indices: Ints) -> Singles:
    """Indices that follow each other mostly lie in one block, and are copied site by site so that
    each cache line is fetched once."""
    found = empty_blocks(len(indices) // LANES, states.shape[1])
    values, size = states.reshape(-1), states.shape[1] * LANES
    offsets = (indices // LANES * size + indices % LANES).astype(np.uint64).reshape(-1, LANES)
    for block, own in enumerate(offsets):
        for site in range(states.shape[1]):
            source, target = values[site * LANES :], found[block, site]
            for lane in range(LANES):
                target[lane] = source[own[lane]]
    return found


@kernel
def _accept_bits(states: Words, proposals: Words, masks: Words, moved: Words) -> None:
    for block, mask in enumerate(masks):
        old, new, target = states[block], proposals[block], moved[block]
        for site in range(len(old)):
            new[site] = old[site] ^ ((old[site] ^ new[site]) & mask)
        for site in range(len(old)):
            target[site] = new[site]


@kernel
def _accept_numbers(states: Singles, proposals: Singles, masks: Words, moved: Singles) -> None:
    for block, mask in enumerate(masks):
        old, new, target = states[block], proposals[block], moved[block]
        for site in range(len(old)):
            store(target, site, where(mask, load(new, site, LANES), load(old, site, LANES)))
