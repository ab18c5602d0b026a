"""Site updates a second. Each peer's mean energy must first be found equal to ours."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import mcising
import numpy as np
import openjij
import peapods
from dwave.samplers import SimulatedAnnealingSampler

from benchmarks import models
from benchmarks.timing import best_times, on_core, print_header, print_row
from rareweak import ising
from rareweak.compiled.streams import lane_stream
from rareweak.ising.chains.moves import Moves
from rareweak.ising.spins import random_words, unpack

_SETTLING = 100
_ENERGIES = 128


class Sampler(NamedTuple):
    name: str
    sweep: Callable[[int], object]
    """Makes that many sweeps of one chain, or their worth."""
    energy: Callable[[], float]
    """The log weight per site of a fresh draw."""


def ours(model: ising.Model) -> Sampler:
    rng, moves = np.random.default_rng(1), Moves.of(model)
    words, stream = random_words(rng, model.n), lane_stream(rng)
    spins = np.empty((1, model.n), dtype=np.int8)

    def energy() -> float:
        moves.advance(words, stream, _SETTLING)
        unpack(words, spins)
        x = spins[0].astype(float)
        return float(x @ (model.multiply(x) / 2 + model.field)) / model.n

    return Sampler("rareweak", lambda sweeps: moves.advance(words, stream, sweeps // 64), energy)


def with_mcising(_model: ising.Model) -> Sampler:
    simulation = mcising.IsingSimulation(32, 1.0, 0.0, 0.0, 0.0, 1)
    sweep = partial(simulation.sweep, temperature=1 / 0.3)

    def energy() -> float:
        sweep(_SETTLING)
        return -simulation.energy() * 0.3

    return Sampler("mcising", sweep, energy)


def with_dwave(model: ising.Model) -> Sampler:
    run = partial(
        SimulatedAnnealingSampler().sample,
        models.as_bqm(model),
        beta_schedule_type="custom",
        beta_schedule=[1.0],
    )
    return Sampler(
        "dwave-samplers",
        lambda sweeps: run(num_sweeps_per_beta=sweeps),
        lambda: -run(num_sweeps_per_beta=_SETTLING).record.energy[0] / model.n,
    )


def with_peapods(model: ising.Model) -> Sampler:
    gaps = range(1, 11)
    couplings = np.array([np.pad(model.couplings.diagonal(gap), (0, gap)) for gap in gaps]).T
    simulation = peapods.Ising(
        (model.n,), couplings.copy(), np.ones(1), neighbor_offsets=[[gap] for gap in gaps]
    )
    return Sampler(
        "peapods",
        lambda sweeps: simulation.sample(sweeps, warmup_ratio=0.999, sequential=True),
        lambda: abs(simulation.sample(_SETTLING, warmup_ratio=0.99)["energies"][0]),
    )


def with_openjij(model: ising.Model) -> Sampler:
    core = openjij.cxxjij
    graph = core.graph.Dense(model.n)
    interactions = np.pad(-model.couplings.toarray(), (0, 1))
    interactions[-1, -1] = 1
    graph.set_interaction_matrix(interactions)
    system = core.system.make_classical_ising(graph.gen_spin(1), graph)

    def sweep(sweeps: int) -> None:
        core.algorithm.Algorithm_SingleSpinFlip_run(system, [(1.0, sweeps)])

    def energy() -> float:
        sweep(_SETTLING // 4)
        return -graph.calc_energy(core.result.get_solution(system)) / model.n

    return Sampler("openjij", sweep, energy)


def mean_energy(sampler: Sampler) -> tuple[float, float]:
    energies = np.array([sampler.energy() for _ in range(_ENERGIES)])
    return energies.mean(), energies.std() / np.sqrt(_ENERGIES)


def main() -> None:
    cases = [
        ("32 x 32 lattice, coupling 0.3", ising.lattice(1.2, [32, 32]), [with_mcising], 32_000, 15),
        ("10-regular, n = 1000", models.signed_regular(1000, 0.15), [with_dwave], 25_600, 20),
        (
            "Band of width 10, n = 10,000",
            models.band(10_000, 0),
            [with_peapods, with_dwave],
            2560,
            15,
        ),
        ("Dense Gaussian, n = 1000", models.dense(1000), [with_openjij], 2560, 5),
    ]
    print_header("Model", "rareweak, M/s", "Peer", "Peer, M/s", "Ratio", "Aim", "Mean energies")
    for title, model, peers, sweeps, aim in cases:
        samplers = [build(model) for build in (ours, *peers)]
        (energy, error), *theirs = (mean_energy(sampler) for sampler in samplers)
        with on_core(-1):
            times = best_times([partial(sampler.sweep, sweeps) for sampler in samplers])
        rate, *rates = (sweeps * model.n / time / 1e6 for time in times)
        for peer, peer_rate, (other, other_error) in zip(samplers[1:], rates, theirs, strict=True):
            gap_error = np.hypot(error, other_error)
            if abs(energy - other) > 4 * gap_error:
                raise RuntimeError(f"{peer.name} has mean energy {other}, and rareweak {energy}.")
            energies = f"{energy:.4f}, {other:.4f} (± {gap_error:.4f})"
            ratio = f"{rate / peer_rate:.1f}x"
            print_row(
                title, f"{rate:.0f}", peer.name, f"{peer_rate:.1f}", ratio, f"{aim}x", energies
            )
