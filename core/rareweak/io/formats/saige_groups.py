"""SAIGE's group file: for each set a `var` line, an `anno` line, and perhaps a `weight` line."""

from __future__ import annotations

from rareweak.data import Annotations, GeneSets, SiteWeights
from rareweak.data.messages import quoted
from rareweak.errors import InputError
from rareweak.io import words
from rareweak.io.dataset import Dataset, FileFormat, FileStart, Selection
from rareweak.lazy import pl


def _recognise(start: FileStart) -> bool:
    has_var = any(line.split()[1:2] == ["var"] for line in words.first_lines(start))
    return has_var and words.all_start_with(start, r"\s*\S+\s+(var|anno|weight)(\s|$)")


def _lines(dataset: Dataset) -> dict[str, pl.DataFrame]:
    """For each kind of line, its `number`, `set` and `entries`, and the set's `site` list."""
    lines = words.read(dataset.path, dataset.limit).select(
        "number", set=words.word(0), kind=words.word(1), entries=pl.col("words").list.slice(2)
    )
    kinds = ("var", "anno", "weight")
    words.require(lines, pl.col("kind").is_in(kinds), "a set followed by var, anno or weight")
    is_first = pl.struct("set", "kind").is_first_distinct()
    words.require(lines, is_first, "the only line of its kind for its set")
    sites = lines.filter(kind="var").select("set", site="entries")
    lines = lines.join(sites, on="set", how="left", maintain_order="left")
    is_even = pl.col("entries").list.len() == pl.col("site").list.len()
    words.require(lines, is_even, "one entry for each variant on its set's var line")
    return {kind: lines.filter(kind=kind) for kind in kinds}


def _by_site(dataset: Dataset, kind: str) -> pl.DataFrame:
    lines = _lines(dataset)
    lacking = lines["var"].join(lines[kind], on="set", how="anti", maintain_order="left")
    if len(lacking):
        raise InputError(f"the set {quoted(lacking['set'][0])} has no {kind} line.")
    filled = lines[kind].filter(pl.col("site").list.len() > 0)
    return filled.select("set", "site", "entries").explode("site", "entries")


def _sets(dataset: Dataset, _selection: Selection) -> GeneSets:
    return GeneSets(dict(_lines(dataset)["var"].select("set", "site").iter_rows()))


def _annotations(dataset: Dataset, _selection: Selection) -> Annotations:
    return Annotations(_by_site(dataset, "anno").rename({"entries": "category"}))


def _weights(dataset: Dataset, _selection: Selection) -> SiteWeights:
    weight = pl.col("entries").cast(pl.Float64, strict=False)
    return SiteWeights(_by_site(dataset, "weight").select("set", "site", weight=weight))


FORMAT = FileFormat(
    name="saige_groups",
    recognise=_recognise,
    sets=_sets,
    annotations=_annotations,
    weights=_weights,
)
