"""Lists of ids, as PLINK's --extract and --keep take them, and tables of ids with weights."""

from __future__ import annotations

from rareweak.data import PeopleIds, SiteIds, SiteWeights
from rareweak.errors import InputError
from rareweak.io import layout, text, words
from rareweak.io.dataset import Dataset, Selection
from rareweak.io.formats.region_table import heading
from rareweak.io.id_columns import find_ids
from rareweak.io.tables import TextTable
from rareweak.lazy import pl


def sites(dataset: Dataset) -> SiteIds:
    """Ids with any white space between; or the sites of a file of genotypes."""
    if dataset.format.counted_allele:
        named = dataset.matrix(Selection()).column_ids
        assert named is not None
        return SiteIds(named.unique(maintain_order=True), origin=dataset.origin())
    ids = words.read(dataset.path, dataset.limit)["words"].explode().drop_nulls()
    return SiteIds(ids.unique(maintain_order=True), origin=dataset.origin(format_name="id_list"))


def people(dataset: Dataset) -> PeopleIds:
    """One id to a line, or FID and IID followed by anything; unless a header places the ids."""
    listing = (dataset.files.get(part) for part in ("fam", "psam", "sample"))
    path = next(filter(None, listing), dataset.path)
    lines = text.lines(path, dataset.limit).filter(~pl.col("text").str.contains("^#[# ]"))
    if lines.is_empty():
        raise InputError("the file has only comments.")
    separator = next((each for each in "\t;," if each in lines["text"][0]), None)
    if separator is None:
        lines = words.split(lines)
    else:  # an empty cell keeps its place, and an id its spaces
        cells = pl.col("text").str.strip_chars_end(f" {separator}").str.split(separator)
        lines = lines.select("number", words=cells.list.eval(pl.element().str.strip_chars(' "')))
    first = [each.lstrip("#").upper() for each in lines["words"][0]]
    if "IID" not in first and ("ID_1" in first or any(map(layout.names_ids, first))):
        return _people_of_table(dataset, TextTable.read(path, dataset.limit))
    if "IID" in first:
        places = {role: first.index(role) for role in ("FID", "IID") if role in first}
        lines = lines[1:]
    else:
        places = {"FID": 0, "IID": 1} if len(first) > 1 else {"IID": 0}
    if lines.is_empty():
        raise InputError("the file has a header, but no rows.")
    count, needed = pl.col("words").list.len(), max(places.values()) + 1
    is_alike = count == 1 if len(first) == 1 else count >= needed
    is_filled = words.word(places["IID"]) != ""
    words.require(lines, is_alike & is_filled, f"{' and '.join(places)}, as the first line is")
    found = lines.select(**{role: words.word(k) for role, k in places.items()})
    found = found.unique(maintain_order=True)
    used = {"id" if role == "IID" else "family": f"column {k + 1}" for role, k in places.items()}
    families = found["FID"] if "FID" in places else None
    return PeopleIds(found["IID"], families, origin=dataset.origin(used, format_name="id_list"))


def _people_of_table(dataset: Dataset, table: TextTable) -> PeopleIds:
    keys = find_ids(table, None, of_people=True)
    keys = keys._replace(id=0) if table.width == 1 else keys
    if (ids := keys.ids(table)) is None:
        raise InputError("its header does not show which column has the ids. Head it `IID`.")
    families = keys.families(table)
    is_first = pl.DataFrame({"id": ids, "family": families}).to_struct().is_first_distinct()
    origin = dataset.origin(keys.roles(table), format_name="id_list")
    families = None if families is None else families.filter(is_first)
    return PeopleIds(ids.filter(is_first), families, origin=origin)


def weights(dataset: Dataset, name: str | None) -> SiteWeights:
    """A column of numbers, with the sites' ids."""
    table = TextTable.read(dataset.path, dataset.limit, ["weight", name or "weight"])
    column = table.column(name) if name else table.find("weight")
    keys = find_ids(table, None, taken=[] if column is None else [column])
    if keys.id is None:
        raise InputError("it needs a column of the sites' ids beside the weights.")
    column = table.only(keys.data) if column is None else column
    found = pl.DataFrame({"site": keys.ids(table), "weight": table.numbers([column])[:, 0]})
    used = {"weight": heading(table, column)}
    return SiteWeights(found, origin=dataset.origin(used))
