"""VCF and BCF. The calls are copied once to a file of a byte or two each, and read from there."""

from __future__ import annotations

import contextlib
import itertools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Bools, Ints
from rareweak.data import Genotypes, chromosomes
from rareweak.data.container import require_size
from rareweak.data.people import pedigree
from rareweak.errors import InputError
from rareweak.io import calls, text
from rareweak.io.dataset import Dataset, FileFormat, FileStart, Selection
from rareweak.lazy import pl

_MAGIC = (b"##fileformat=VCF", b"BCF\x02")
_LONGEST_NAME = 255
_CHROMOSOME = re.compile(rb"\n(\w[\w!#$%&*+./:;=?@^|~-]{0,254})(?=\s)")  # as VCF 4.3 allows
_COLUMNS_LINE = re.compile(rb"(##.*\n)*#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t")
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")

_CODING = 3
"""In the name of a copy's folder. Raise it whenever a copy's content changes."""
_FIRST_CODING = ("done", "calls", "sites", "individuals")  # these lay in the scratch folder itself

_MISSING = 3  # the two low bits of a byte hold the call
_FIRST_HAS_IT = 4
_UNPHASED = 8
_NO_DOSAGE = 0xFFFF
_ABSENT = -2  # what htslib gives as the second allele of a haploid call
_X = ("X", "CHRX", "23", "CHR23")
_ROUNDING = 1.005  # of the dosages of a file with few digits
_COLUMNS = calls.SITE_COLUMNS | {"failed": bool, "lacks_ploidy": bool}


class _CopiedCalls(calls.CallFile):
    def __init__(
        self, dataset: Dataset, path: Path, individuals: int, records: Ints, is_hard: bool = False
    ) -> None:
        super().__init__(individuals, records)
        self._dataset = dataset  # a temporary copy lasts only as long as this
        self._path, self._is_hard = path, is_hard

    def _read(self, records: Ints) -> NDArray[Any]:
        if self._path.name == "GT":
            return _copies(self._codes(records, self.shape[0], np.int8))
        codes = self._codes(records, self.shape[0], np.uint16)
        dosages = np.where(codes == _NO_DOSAGE, -1, codes / np.float32(calls.DOSAGE_STEPS))
        return calls.hard_calls(dosages) if self._is_hard else dosages

    def _codes(self, records: Ints, width: int, dtype: type) -> NDArray[Any]:
        codes: NDArray[Any] = np.empty((len(records), width), dtype=dtype)
        calls.read_records(self._path, 0, records, codes)
        return codes


class _CopiedHaplotypes(_CopiedCalls):
    def _read(self, records: Ints) -> NDArray[Any]:
        codes = self._codes(records, self.shape[0] // 2, np.int8)
        if (codes & _UNPHASED).any():
            raise InputError("some calls are unphased or haploid, so it has no haplotypes.")
        copies = _copies(codes)
        first = np.where(copies < 0, -1, (codes & _FIRST_HAS_IT) // _FIRST_HAS_IT)
        second = np.where(copies < 0, -1, copies - first)
        return np.stack([first, second], axis=2).reshape(len(codes), self.shape[0])


class _PloidiesOnX:
    """Each individual's calls on X, and how many are haploid, which shows their sex."""

    def __init__(self, individuals: int) -> None:
        self._called, self._haploid = np.zeros((2, individuals), dtype=np.int64)

    def add(self, first: NDArray[Any], second: NDArray[Any]) -> None:
        self._called += first >= 0
        self._haploid += (first >= 0) & (second == _ABSENT)

    def sexes(self) -> pl.Series:
        """A male is diploid in the pseudo-autosomal regions, and a female haploid at a deletion."""
        shares = self._haploid / np.maximum(self._called, 1)
        sexes = pl.Series(np.where(shares > shares.max() / 2, "male", "female"))
        return sexes.set(pl.Series((self._called == 0) | (shares.max() == 0)), None)


def _copies(codes: NDArray[np.int8]) -> NDArray[np.int8]:
    """0, 1 or 2, and -1 for missing."""
    copies = codes + 1
    copies &= _MISSING
    copies -= 1
    return copies


def _recognise(start: FileStart) -> bool:
    is_vcf = start.content.startswith(_MAGIC)
    if not is_vcf and start.content.lstrip(b"\xef\xbb\xbf \r\n").startswith(_MAGIC):
        raise InputError("a VCF must start with ##fileformat, with no blank or byte-order mark.")
    if not is_vcf and _COLUMNS_LINE.match(start.content):
        raise InputError("it is a VCF without its first line. Add one: ##fileformat=VCFv4.2")
    return is_vcf


def _genotypes(dataset: Dataset, selection: Selection, haplotypes: bool = False) -> Genotypes:
    """Copies of ALT; each ALT of a variant is a site."""
    path = _copy_once(dataset, bool(selection.dosages))
    ids, sexes = pl.read_parquet(path.with_name("individuals"), glob=False)
    listed = pl.read_parquet(path.with_name("sites"), glob=False)
    sites = calls.SiteList(listed, selection)
    _require_ploidy(listed, sites.places)
    records = (np.cumsum(~listed["counted"].is_in(calls.NO_ALLELE).to_numpy()) - 1)[sites.places]
    if not haplotypes:
        source = _CopiedCalls(dataset, path, len(ids), records, selection.dosages is False)
    elif path.name == "GT":
        ids, sexes = pl.Series([f"{name}_{copy}" for name in ids for copy in (1, 2)]), sexes[:0]
        source = _CopiedHaplotypes(dataset, path, len(ids), records)
    else:
        raise InputError("haplotypes are read from GT, and not from dosages.")
    people = pedigree(None, ids, sex=None if sexes.is_null().all() else sexes)
    return sites.genotypes(dataset, source, people, {"calls": path.name})


def _require_ploidy(listed: pl.DataFrame, places: Ints) -> None:
    """A haploid DS may run to 1 or to 2, and only GT says which. PLINK refuses these too."""
    if listed["lacks_ploidy"].any():
        may_be_haploid = chromosomes.of_variants(listed).is_on("X", "Y", "MT")
        unclear = places[(may_be_haploid & listed["lacks_ploidy"].to_numpy())[places]]
        if len(unclear):
            site = listed.row(int(unclear[0]), named=True)
            raise InputError(
                f"the DS at {site['chromosome']}:{site['position']} has no GT to say whether it is "
                "of one chromosome or of two. Write the file with GT, or without X, Y and MT."
            )


def _copy_once(dataset: Dataset, prefers_dosages: bool) -> Path:
    """The file of the calls, named GT or DS. `individuals` and `sites` lie beside it."""
    from filelock import FileLock  # noqa: PLC0415 - slow to import

    folder = dataset.scratch / f"{'dosages' if prefers_dosages else 'calls'}-{_CODING}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(dataset.scratch / "lock"):
        if not (folder / "done").exists():
            for name in _FIRST_CODING:
                (dataset.scratch / name).unlink(missing_ok=True)
            with _for_htslib(dataset, folder) as path:
                _copy(path, folder, prefers_dosages)
            (folder / "done").touch()
    return folder / ("GT" if (folder / "GT").exists() else "DS")


@contextlib.contextmanager
def _for_htslib(dataset: Dataset, folder: Path) -> Iterator[Path]:
    """It does not read zstd, so such a file is unpacked into `folder` for a while."""
    with dataset.path.open("rb") as file:
        is_zstd = file.read(len(text.ZSTD_MAGIC)) == text.ZSTD_MAGIC
    if not is_zstd:
        yield dataset.path
        return
    with tempfile.NamedTemporaryFile(dir=folder) as plain:
        plain.writelines(text.pieces(dataset.path, dataset.limit + 1))
        plain.flush()
        require_size(plain.tell(), dataset.limit)
        yield Path(plain.name)


def _require_whole(path: Path) -> None:
    """Every block of bgzip is a whole gzip stream, so only the empty last one shows the end."""
    with path.open("rb") as file:
        start = file.read(len(_BGZF_END))
        file.seek(-len(start), 2)
        end = file.read()
    if start[:4] == _BGZF_END[:4] and start[12:14] == b"BC" and end != _BGZF_END:
        raise InputError("the file is cut short: it lacks the end-of-file block of bgzip.")


def _copy(path: Path, folder: Path, prefers_dosages: bool) -> None:
    import cyvcf2  # noqa: PLC0415 - slow to import

    _require_whole(path)
    cyvcf2.cyvcf2.set_htslib_log_level(0)  # its messages quote the data
    try:
        reader = cyvcf2.VCF(str(path.resolve()))
    except Exception:  # it raises nothing narrower
        causes = "Is a sample listed twice, or do its lines end in CR alone?"
        raise InputError(f"its VCF header cannot be read. {causes}") from None
    with contextlib.closing(reader):
        if not reader.samples:
            raise InputError("the VCF has no samples.")
        has_dosages = any(_declares_dosages(line.info()) for line in reader.header_iter())
        if prefers_dosages and not has_dosages:
            raise InputError("it has no dosages: its header has no FORMAT DS of Type=Float.")
        _declare_chromosomes(reader, path)
        variants = _variants(reader)
        if (first := next(variants, None)) is None:
            raise InputError("the VCF has no variants.")
        of_dosages = prefers_dosages or (has_dosages and "GT" not in first.FORMAT)
        with (folder / ("DS" if of_dosages else "GT")).open("wb") as file:
            ploidies = _PloidiesOnX(len(reader.samples))
            rows = _sites(itertools.chain([first], variants), file, of_dosages, ploidies)
            calls.frame_of(rows, _COLUMNS).write_parquet(folder / "sites")
        people = pl.DataFrame({"id": reader.samples, "sex": ploidies.sexes()})
        people.write_parquet(folder / "individuals")


def _declare_chromosomes(reader: Any, path: Path) -> None:
    """cyvcf2 crashes on a damaged record if it is the first on a chromosome without ##contig."""
    if text.first_bytes(path, 3) == b"BCF":  # its records can name only what its header has
        return
    names: set[bytes] = set()
    last = b""  # of the piece before, in which a name may have started
    for piece in text.pieces(path):
        names.update(_CHROMOSOME.findall(last + piece))
        last = piece[-_LONGEST_NAME - 1 :]
    declared = {line["ID"] for line in reader.header_iter() if line.type == "CONTIG"}
    for name in sorted({name.decode() for name in names} - declared):
        reader.add_to_header(f"##contig=<ID={name}>")


def _declares_dosages(line: dict[str, str]) -> bool:
    return (line["HeaderType"], line.get("ID"), line.get("Type")) == ("FORMAT", "DS", "Float")


def _variants(reader: Any) -> Iterator[Any]:
    for number in itertools.count(1):
        try:
            variant = next(reader, None)
            if variant is None:
                return
            # htslib passes a line that ends early, and asking for its alleles would then crash.
            has_calls = bool(variant.FORMAT)
        except Exception:  # it raises nothing narrower
            has_calls = False
        if not has_calls:
            problem = "is a blank line, is damaged or cut short, or has no calls"
            raise InputError(f"variant {number} of the VCF {problem}.")
        yield variant


def _sites(
    variants: Iterator[Any], file: BinaryIO, of_dosages: bool, ploidies: _PloidiesOnX
) -> Iterator[tuple[Any, ...]]:
    """A row of `_COLUMNS` for each ALT. The calls of those that are alleles go to `file`."""
    for number, variant in enumerate(variants, 1):
        try:
            alts, lacks_ploidy = variant.ALT or ["."], False
            wanted = [place for place, alt in enumerate(alts, 1) if alt not in calls.NO_ALLELE]
            if wanted and of_dosages:
                codes, lacks_ploidy = _dosage_codes(variant, len(alts), wanted)
                file.writelines(each.data for each in codes)
            elif wanted:
                alleles = _alleles(variant, len(alts))
                file.writelines(_call_codes(*alleles, allele).data for allele in wanted)
            if wanted and variant.CHROM.upper() in _X and "GT" in variant.FORMAT:
                ploidies.add(*_alleles(variant, len(alts))[:2])
            place, marks = (variant.CHROM, variant.ID, variant.POS), variant.FILTER is not None
            yield from ((*place, alt, variant.REF, marks, lacks_ploidy) for alt in alts)
        except UnicodeDecodeError:
            raise InputError(f"variant {number} of the VCF is not UTF-8 text.") from None
        except InputError as error:
            raise InputError(f"variant {number} of the VCF {error}") from None


def _alleles(variant: Any, alts: int) -> tuple[NDArray[Any], NDArray[Any], Bools]:
    """Each individual's first and second allele, and whether they are phased."""
    try:
        alleles = variant.genotype.array()
    except Exception:  # it raises nothing narrower
        raise InputError("has no GT. To read DS where there is one, say `dosages`.") from None
    if alleles.shape[1] > 3 or alleles[:, :-1].max() > alts:
        raise InputError("has a polyploid call or an unknown allele.")
    first = alleles[:, 0]
    second = alleles[:, 1] if alleles.shape[1] == 3 else np.full_like(first, _ABSENT)
    return first, second, alleles[:, -1] > 0


def _call_codes(
    first: NDArray[Any], second: NDArray[Any], is_phased: Bools, allele: int
) -> NDArray[np.int8]:
    """A haploid call counts twice."""
    is_haploid, in_first = second == _ABSENT, first == allele
    in_second = (second == allele) | (is_haploid & in_first)
    is_unphased = is_haploid | ((first != second) & ~is_phased)
    codes = in_first * np.int8(1 + _FIRST_HAS_IT) + in_second + is_unphased * np.int8(_UNPHASED)
    return np.where((first < 0) | (second == -1), np.int8(_MISSING), codes)


def _dosage_codes(variant: Any, alts: int, wanted: list[int]) -> tuple[list[NDArray[Any]], bool]:
    """DS, or else GT, for each allele; and whether some DS has no GT to give its ploidy."""
    fields = variant.FORMAT
    given = variant.format("DS") if "DS" in fields else None
    if given is None or np.isnan(given).all():
        given = None
    elif given.shape[1] != alts:
        raise InputError(f"has {alts} ALT alleles, but {given.shape[1]} values of DS.")
    if "GT" in fields or "DS" not in fields:
        first, second, is_phased = _alleles(variant, alts)
    else:
        first = np.full(len(variant.format("DS")), -1)
        second, is_phased = np.full_like(first, _ABSENT), first > 0
    is_single, codes, lacks_ploidy = second == _ABSENT, [], False
    for allele in wanted:
        copies = _copies(_call_codes(first, second, is_phased, allele)).astype(np.int32)
        steps = np.where(copies < 0, _NO_DOSAGE, copies * calls.DOSAGE_STEPS)
        if given is not None:
            dosages = given[:, allele - 1] * np.where(is_single & (first >= 0), 2, 1)
            if ((dosages < 0) | (dosages > 2 * _ROUNDING)).any():
                raise InputError("has a DS outside 0 to 2, or outside 0 to 1 at a haploid call.")
            is_given = ~np.isnan(dosages)
            steps = np.where(is_given, np.rint(np.minimum(dosages, 2) * calls.DOSAGE_STEPS), steps)
            lacks_ploidy |= bool((is_given & is_single & (first < 0)).any())
        codes.append(steps.astype(np.uint16))
    return codes, lacks_ploidy


FORMAT = FileFormat(
    name="vcf",
    recognise=_recognise,
    matrix=_genotypes,
    haplotypes=lambda dataset, selection: _genotypes(dataset, selection, haplotypes=True),
    counted_allele="ALT",
)
