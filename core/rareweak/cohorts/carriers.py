"""Genotypes as lists of carriers, so that a rare site costs its carriers and not the cohort."""

from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Floats, Ints, Singles
from rareweak.cohorts.calls import MISSING, Calls
from rareweak.compiled.bits import LOW_BITS, bit_count, lowest_bit
from rareweak.compiled.jit import inline, kernel

People: TypeAlias = NDArray[np.uint32]

_PER_WORD = 32


class Carriers(NamedTuple):
    """For each site, who differs from its usual call, and who has no call."""

    individuals: int
    usual: Ints
    """0 for most sites; 2 where the given allele is the major one; 1 for a 0/1 site of mostly 1."""
    starts: Ints
    """Of each site in `people` and `copies`, and then the end of the last."""
    people: People
    copies: Singles
    """How far each carrier's dosage is from the usual one."""
    missing_starts: Ints
    missing: People

    @classmethod
    def of_calls(cls, calls: Calls) -> "Carriers":
        return cls(calls.shape[1], *_list_dosages(cast(Calls, np.ascontiguousarray(calls)), True))

    @classmethod
    def of_packed(cls, words: NDArray[np.uint64], individuals: int) -> "Carriers":
        """From [site, word], with the two bits for each call that a PLINK .bed has."""
        return cls(individuals, *_list_packed(words, individuals))

    @property
    def sites(self) -> int:
        return len(self.usual)

    @property
    def called(self) -> Ints:
        """The number of individuals with a call, at each site."""
        return self.individuals - (self.missing_starts[1:] - self.missing_starts[:-1])

    @property
    def are_hard_calls(self) -> bool:
        return bool(((self.copies == 1) | (self.copies == 2)).all())

    def means(self) -> Floats:
        """Of `copies`, over those who are called at each site."""
        return site_sums(self.starts, self.copies) / np.maximum(self.called, 1)

    def frequencies(self) -> Floats:
        """Of the given allele."""
        return np.abs(self.usual - self.means()) / 2

    def of_sites(self, sites: Ints) -> "Carriers":
        """Some of the sites, in increasing order."""
        if len(sites) == self.sites:
            return self
        (starts, kept), (missing_starts, missing) = (
            _entries(each, sites) for each in (self.starts, self.missing_starts)
        )
        listed = self.people[kept], self.copies[kept], missing_starts, self.missing[missing]
        return Carriers(self.individuals, self.usual[sites], starts, *listed)

    def of_people(self, places: Ints, individuals: int) -> "Carriers":
        """With each individual moved to `places[individual]`, or left out where that is -1."""
        starts, people, kept = _moved(self.starts, self.people, places)
        missing_starts, missing, _ = _moved(self.missing_starts, self.missing, places)
        listed = people, self.copies[kept], missing_starts, missing
        return Carriers(individuals, self.usual, starts, *listed)

    def without_missing(self) -> "Carriers":
        """With the usual call in place of each missing one."""
        return self._replace(missing_starts=self.missing_starts * 0, missing=self.missing[:0])

    def dense_copies(self) -> Singles:
        """`copies` as [site, individual], with `MISSING` where there is no call."""
        dense, sites = np.zeros((self.sites, self.individuals), np.float32), np.arange(self.sites)
        dense[sites.repeat(np.diff(self.starts)), self.people] = self.copies
        dense[sites.repeat(np.diff(self.missing_starts)), self.missing] = MISSING
        return dense

    def with_copies(self, copies: Singles) -> "Carriers":
        """With other `dense_copies`."""
        return Carriers(self.individuals, self.usual, *_list_dosages(copies, False)[1:])

    def as_minor(self) -> "Carriers":
        """With `copies` that count the minor allele, as nearly all do already."""
        turned = np.flatnonzero((self.usual == 1) | (self.means() > 1))
        if not len(turned):
            return self
        copies = self.dense_copies()
        for site in turned:
            row, most = copies[site], 1 if self.usual[site] == 1 else 2
            np.subtract(most, row, out=row, where=row != MISSING)
        return self.with_copies(copies)


@kernel
def site_sums(starts: Ints, values: NDArray[Any]) -> Floats:
    """The sum of each site's entries, in double precision."""
    sums = np.zeros(len(starts) - 1)
    for site in range(len(sums)):
        total = 0.0
        for value in values[starts[site] : starts[site + 1]]:
            total += value
        sums[site] = total
    return sums


@kernel
def sums_over(starts: Ints, people: People, values: Floats) -> Floats:
    """For each list of `people`, the sum of their `values`."""
    sums = np.zeros(len(starts) - 1)
    for index in range(len(sums)):
        total = 0.0
        for person in people[starts[index] : starts[index + 1]]:
            total += values[person]
        sums[index] = total
    return sums


def _entries(starts: Ints, sites: Ints) -> tuple[Ints, Ints]:
    """The new starts, and the positions of the entries of `sites`."""
    sizes = starts[sites + 1] - starts[sites]
    new_starts = np.append(0, np.cumsum(sizes))
    return new_starts, np.arange(new_starts[-1]) + (starts[sites] - new_starts[:-1]).repeat(sizes)


@kernel
def _moved(starts: Ints, people: People, places: Ints) -> tuple[Ints, People, Ints]:
    new_starts, count = np.zeros_like(starts), 0
    moved, kept = np.empty_like(people), np.empty(len(people), dtype=np.int64)
    for site in range(len(starts) - 1):
        for entry in range(starts[site], starts[site + 1]):
            place = places[people[entry]]
            moved[count], kept[count] = place, entry
            count += place >= 0
        new_starts[site + 1] = count
    return new_starts, moved[:count], kept[:count]


@inline
def _usual_call(called: int, total: float, ones: int) -> int:
    if total > called:
        return 2
    return 1 if total == ones and 2 * ones > called else 0


@kernel
def _list_dosages(
    dosages: Calls, may_flip: bool
) -> tuple[Ints, Ints, People, Singles, Ints, People]:
    sites, individuals = dosages.shape
    usual = np.empty(sites, dtype=np.int64)
    starts, missing_starts = np.zeros(sites + 1, np.int64), np.zeros(sites + 1, np.int64)
    for site in range(sites):
        row = dosages[site]
        called = zeros = ones = twos = np.int32(0)
        for person in range(individuals):  # in 32 bits, so that the loop is vectorized
            dosage = row[person]
            called, zeros = np.int32(called + (dosage < MISSING)), np.int32(zeros + (dosage == 0))
            ones, twos = np.int32(ones + (dosage == 1)), np.int32(twos + (dosage == 2))
        total = float(ones + 2 * twos)
        if zeros + ones + twos < called:
            total = 0.0
            for dosage in row:
                total += dosage if dosage < MISSING else 0.0
        usual[site] = _usual_call(int(called), total, int(ones)) if may_flip else 0
        starts[site + 1] = starts[site] + called - (zeros, ones, twos)[usual[site]]
        missing_starts[site + 1] = missing_starts[site] + individuals - called
    people, copies = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32)
    missing, listed = np.empty(missing_starts[-1], np.uint32), np.empty(individuals + 1, np.uint32)
    for site in range(sites):
        row, call, count = dosages[site], usual[site], np.uint64(0)
        for person in range(individuals):  # with no branch, as common sites would mispredict it
            listed[count] = person
            count += np.uint64(row[person] != call)
        entry, gap = starts[site], missing_starts[site]
        for person in listed[:count]:
            if row[person] < MISSING:
                people[entry], copies[entry] = person, abs(row[person] - call)
                entry += 1
            else:
                missing[gap] = person
                gap += 1
    return usual, starts, people, copies, missing_starts, missing


@inline
def _calls_of(word: np.uint64, valid: np.uint64) -> tuple[np.uint64, ...]:
    """A bit for each individual with 0, 1 and 2 copies of A1, and with no call."""
    low, high = word, word >> np.uint64(1)
    return low & high & valid, ~low & high & valid, ~low & ~high & valid, low & ~high & valid


@kernel
def _list_packed(
    words: NDArray[np.uint64], individuals: int
) -> tuple[Ints, Ints, People, Singles, Ints, People]:
    sites, width = words.shape
    valid = np.full(width, LOW_BITS)
    valid[-1] >>= np.uint64(2 * (width * _PER_WORD - individuals))
    usual = np.empty(sites, dtype=np.int64)
    starts, missing_starts = np.zeros(sites + 1, np.int64), np.zeros(sites + 1, np.int64)
    for site in range(sites):
        row, ones, twos, gaps = words[site], 0, 0, 0
        for index in range(width):
            _, one, two, none = _calls_of(row[index], valid[index])
            ones, twos, gaps = (
                ones + bit_count(one),
                twos + bit_count(two),
                gaps + bit_count(none),
            )
        called = individuals - gaps
        usual[site] = _usual_call(called, ones + 2.0 * twos, ones)
        starts[site + 1] = starts[site] + called - (called - ones - twos, ones, twos)[usual[site]]
        missing_starts[site + 1] = missing_starts[site] + gaps
    people, copies = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32)
    missing, listed = np.empty(missing_starts[-1], np.uint32), np.empty(width + 1, np.int64)
    for site in range(sites):
        row, call, count = words[site], usual[site], np.uint64(0)
        all_usual = (~np.uint64(0), ~LOW_BITS, np.uint64(0))[call]
        for index in range(width):
            listed[count] = index
            count += np.uint64(row[index] != all_usual)
        entry, gap = starts[site], missing_starts[site]
        for index in listed[:count]:
            differing = row[index] ^ all_usual
            left = (differing | differing >> np.uint64(1)) & valid[index]
            while left:
                shift = lowest_bit(left)
                left &= left - np.uint64(1)
                person, code = (
                    index * _PER_WORD + shift // 2,
                    int(row[index] >> np.uint64(shift)) & 3,
                )
                if code == 1:
                    missing[gap] = person
                    gap += 1
                else:
                    people[entry], copies[entry] = person, abs((2, 0, 1, 0)[code] - call)
                    entry += 1
    return usual, starts, people, copies, missing_starts, missing
