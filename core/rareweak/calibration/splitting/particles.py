"""Copying single data sets between blocks of 64."""

import numpy as np

from rareweak.arrays import Bools, Ints, Singles, Words
from rareweak.calibration.splitting.markov_kernel import States
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, load, store, where


def chosen(states: States, indices: Ints) -> States:
    """New blocks that hold the data sets at `indices`."""
    return _chosen_bits(states, indices) if states.ndim == 2 else _chosen_numbers(states, indices)


def accept(states: States, proposals: States, accepted: Bools) -> None:
    """Replace the `accepted` data sets by their proposals."""
    masks = np.packbits(accepted, bitorder="little").view(np.uint64)
    if states.ndim == 2:
        states ^= (states ^ proposals) & masks[:, np.newaxis]
    else:
        _accept_numbers(states, proposals, masks)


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
    found = np.empty((len(indices) // LANES, states.shape[1], LANES), dtype=np.float32)
    for place, index in enumerate(indices):
        source, target = states[index // LANES], found[place // LANES]
        old, new = np.uint64(index % LANES), np.uint64(place % LANES)
        for site in range(len(source)):
            target[site, new] = source[site, old]
    return found


@kernel
def _accept_numbers(states: Singles, proposals: Singles, masks: Words) -> None:
    for block in range(len(states)):
        old, new = states[block], proposals[block]
        for site in range(len(old)):
            store(old, site, where(masks[block], load(new, site, LANES), load(old, site, LANES)))
