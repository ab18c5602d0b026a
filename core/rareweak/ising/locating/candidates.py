"""The sets of sites that a search scores: given ones, segments, or neighbourhoods."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from rareweak import checks, limits
from rareweak.arrays import Bools, Int32s, Ints
from rareweak.compiled.jit import kernel
from rareweak.data import GeneSets
from rareweak.data.messages import listing, quoted
from rareweak.errors import invalid
from rareweak.inputs import LeftOut
from rareweak.ising.calls import SpinCalls
from rareweak.lazy import pl

MOST_ENTRIES = 100_000_000
"""Of segments, or of the sites in all the largest neighbourhoods."""

_EVERY_LENGTH = 100_000  # up to this many segments, no length is skipped
_LENGTH_RATIO = 1.2
_MOST_RADIUS = 1000


@dataclass(frozen=True, eq=False)
class CandidateSets:
    """Set k is `members[starts[k]:stops[k]]`, so one running sum gives the count of every set.

    Sets may share a stretch of `members`, as segments and nested neighbourhoods do.
    """

    members: Int32s
    starts: Int32s
    stops: Int32s
    """In increasing order."""
    name: Callable[[int], str]
    """The id of a set."""
    left_out: list[LeftOut] = field(default_factory=list)

    def sites(self, index: int) -> Int32s:
        return self.members[self.starts[index] : self.stops[index]]

    def totals(self, values: Bools) -> Int32s:
        """How many sites of each set are true."""
        running = np.append(0, values[self.members].cumsum()).astype(np.int32)
        return np.asarray(running[self.stops] - running[self.starts])


def _site_name(calls: SpinCalls, site: int) -> str:
    return str(site if calls.site_names is None else calls.site_names[int(site)])


def given_sets(given: Mapping[str, Sequence[Any]] | GeneSets, calls: SpinCalls) -> CandidateSets:
    """Members are names, or numbers from 0. A name that no site has is left out, and counted."""
    sets = given.members if isinstance(given, GeneSets) else given
    if not isinstance(sets, Mapping):
        raise invalid(("sets",), "must map the id of each set to its sites.")
    limits.require("sets", len(sets), "sets")
    ids, n = list(sets), calls.model.n
    listed = [member for each in sets.values() for member in each]
    if not listed:
        raise invalid(("sets",), "must have a set with a site in it.")
    owners = np.arange(len(ids)).repeat([len(each) for each in sets.values()])
    sites = _places(listed, calls, lambda entry: ids[owners[entry]])
    keys = np.unique((owners * n + sites)[sites >= 0])
    owners, members = np.divmod(keys, n)
    kept = np.unique(owners[calls.is_called[0, members]])
    if not len(kept):
        theirs = "" if calls.site_names is None else f", and x has {listing(calls.site_names[:3])}"
        raise invalid(("sets",), f"has no site with a call: it has {listing(listed[:3])}{theirs}.")
    left_out = [
        LeftOut("members", "not a site of the model", int((sites < 0).sum())),
        LeftOut("sets", "no site with a call", len(ids) - len(kept)),
    ]
    starts, stops = (owners.searchsorted(kept, side).astype(np.int32) for side in ("left", "right"))
    return CandidateSets(
        members.astype(np.int32),
        starts,
        stops,
        lambda index: str(ids[kept[index]]),
        [each for each in left_out if each.count],
    )


def _places(listed: list[Any], calls: SpinCalls, owner: Callable[[int], str]) -> Ints:
    """The site that each member stands for, or -1."""
    names, n = calls.site_names, calls.model.n
    texts = pl.Series([str(member) for member in listed])
    are_names = [isinstance(member, str) for member in listed]
    if names is not None and all(are_names):
        return texts.replace_strict(names, range(n), default=-1, return_dtype=pl.Int64).to_numpy()
    if names is not None and (any(are_names) or calls.model.layout.joins_loosely):
        entry = are_names.index(False)
        problem = (
            f"has the number {listed[entry]} in {quoted(owner(entry))}; name every site by a text."
        )
        raise invalid(("sets",), problem)
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    if not (is_site := (numbers >= 0) & (numbers < n) & (numbers == np.floor(numbers))).all():
        entry = int(is_site.argmin())
        raise invalid(
            ("sets",),
            f"has {quoted(listed[entry])} in {quoted(owner(entry))}; sites are whole numbers from "
            f"0 to {n - 1}, unless x has distinct ids that name them.",
        )
    return numbers.astype(np.int64)


def segments(bounds: Mapping[str, int], calls: SpinCalls) -> CandidateSets:
    """Runs of consecutive sites: along the chromosomes, or else in the order of the data."""
    if not isinstance(bounds, Mapping) or not {"max"} <= bounds.keys() <= {"min", "max"}:
        raise invalid(("segments",), "must have max and may have min, the numbers of sites.")
    least = checks.integer(bounds.get("min", 1), ("segments", "min"), 1, limits.current.sites)
    most = checks.integer(bounds["max"], ("segments", "max"), least, 2**62)
    track, n = calls.model.layout.track, calls.model.n
    order = (track.order if track else calls.data_order).astype(np.int32)
    # The longest segment that can end at each place.
    firsts = (
        np.append(0, np.where(track.is_joined, 0, np.arange(1, n))) if track else np.zeros(n, int)
    )
    room = np.arange(1, n + 1) - np.maximum.accumulate(firsts)
    if least > room.max():
        problem = f"is {least}, but the longest run of sites has {room.max()}."
        raise invalid(("segments", "min"), problem)
    lengths = _lengths(least, min(most, int(room.max())), n)
    counts = lengths.searchsorted(room, side="right")
    _require_few(int(counts.sum()), "segments", "segments")
    stops = np.arange(1, n + 1, dtype=np.int32).repeat(counts)
    starts = stops - np.broadcast_to(lengths, (n, len(lengths)))[lengths <= room[:, np.newaxis]]

    def name(index: int) -> str:
        return "-".join(_site_name(calls, order[end]) for end in (starts[index], stops[index] - 1))

    return CandidateSets(order, starts, stops, name)


def _lengths(least: int, most: int, n: int) -> Int32s:
    """A segment of the wrong length by a tenth loses only a twentieth of its z."""
    if n * (most - least + 1) <= _EVERY_LENGTH:
        return np.arange(least, most + 1, dtype=np.int32)
    count = 1 + math.ceil(math.log(most / least, _LENGTH_RATIO))
    return np.unique(np.geomspace(least, most, count).round().astype(np.int32))


def neighbourhoods(
    choice: Mapping[str, Sequence[int]], graph: sparse.csr_array, calls: SpinCalls
) -> CandidateSets:
    """Around each site, all those within each of the radii, in steps on the graph."""
    if (
        not isinstance(choice, Mapping)
        or choice.keys() != {"radii"}
        or not np.size(choice["radii"])
    ):
        raise invalid(("neighbourhoods",), "must have radii, a list of numbers of steps.")
    listed = enumerate(np.atleast_1d(choice["radii"]))
    radii = np.unique(
        [checks.integer(r, ("neighbourhoods", "radii", k), 0, _MOST_RADIUS) for k, r in listed]
    )
    if not graph.nnz:
        problem = (
            "needs a graph, but the model couples no sites or all of them. Use sets or segments."
        )
        raise invalid(("neighbourhoods",), problem)
    n = graph.shape[0]
    _require_few(n * len(radii), "neighbourhoods", "neighbourhoods")
    members, ends = _balls(graph.indptr, graph.indices, radii, MOST_ENTRIES)
    _require_few(len(members), "neighbourhoods", "sites in all")
    firsts = np.append(0, ends[:-1, -1]).astype(np.int32)
    centres, ranks = np.nonzero(np.diff(ends, axis=1, prepend=firsts[:, np.newaxis]))

    def name(index: int) -> str:
        return f"{_site_name(calls, centres[index])}:{radii[ranks[index]]}"

    return CandidateSets(members, firsts[centres], ends[centres, ranks], name)


def _require_few(count: int, argument: str, things: str) -> None:
    if count > MOST_ENTRIES:
        raise invalid((argument,), f"asks for over {MOST_ENTRIES} {things}; search smaller ones.")


@kernel
def _balls(starts: Int32s, neighbours: Int32s, radii: Ints, most: int) -> tuple[Int32s, Int32s]:
    """A breadth-first search from each site in turn, and where it had reached each radius. It gives
    up once it has listed over `most` sites."""
    n = len(starts) - 1
    members, ends = np.empty(4 * n, dtype=np.int32), np.zeros((n, len(radii)), dtype=np.int32)
    seen_from, tail = np.full(n, -1, dtype=np.int32), 0
    for centre in range(n):
        if tail > most:
            break
        if tail + n > len(members):
            members = np.concatenate((members, members))
        members[tail], seen_from[centre], head, reached = centre, centre, tail, 0
        tail += 1
        for rank, radius in enumerate(radii):
            for _ in range(radius - reached):
                ring, head = range(head, tail), tail
                for place in ring:
                    for k in range(starts[members[place]], starts[members[place] + 1]):
                        if seen_from[neighbours[k]] != centre:
                            members[tail], seen_from[neighbours[k]] = neighbours[k], centre
                            tail += 1
            ends[centre, rank], reached = tail, radius
    return members[:tail], ends
