"""A dataset of summary statistics, and how to read it."""

from rareweak import data, io
from rareweak.io.score_columns import ScoreColumns
from rareweak_service.schemas.base import Body
from rareweak_service.schemas.common import Integer
from rareweak_service.schemas.references import DatasetRef

_OPTIONS = ("column", "id_column", "array", "keep_filtered", "test", "sample_size", "case_count")


class ScoresRef(DatasetRef):
    """Summary statistics. Name only those columns whose headers are not known ones."""

    p_column: str | None = None
    neg_log10_p_column: str | None = None
    effect_column: str | None = None
    odds_ratio_column: str | None = None
    se_column: str | None = None
    """The standard error of the effect, or of the log of the odds ratio."""
    chromosome_column: str | None = None
    position_column: str | None = None
    effect_allele_column: str | None = None
    other_allele_column: str | None = None
    frequency_column: str | None = None
    """Of either allele."""
    n_column: str | None = None
    test: str | None = None
    """The rows to read, by their TEST. The default is ADD, or else the only genetic model."""
    sample_size: Integer | None = None
    """The study's individuals, where the file does not give them."""
    case_count: Integer | None = None
    """The cases among them."""


def as_scores(reference: ScoresRef, dataset: io.Dataset, _body: Body) -> data.SiteScores:
    names = (*_OPTIONS, *ScoreColumns.__annotations__)
    return io.read_scores(dataset, **{name: getattr(reference, name) for name in names})
