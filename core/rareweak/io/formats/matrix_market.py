"""Matrix Market files, dense or sparse."""

from __future__ import annotations

import io
import re

from rareweak.data import (
    LabelledMatrix,
)
from rareweak.data.container import require_size
from rareweak.io import text
from rareweak.io.dataset import Dataset, FileFormat, Selection
from rareweak.io.formats.numpy_arrays import checked, read_as


def _matrix(dataset: Dataset, _selection: Selection) -> LabelledMatrix:
    from scipy.io import mminfo, mmread  # noqa: PLC0415 - slow to import

    content = text.all_bytes(dataset.path, dataset.limit) + b"\n"
    with read_as("a Matrix Market file"):
        rows, _, entries, layout, _, symmetry = mminfo(io.BytesIO(content))
        require_size(24 * entries, dataset.limit)
        if layout == "array" and symmetry != "general":  # SciPy would fill a short one with zeros
            listed = len(re.findall(rb"(?m)^\s*[^%\s]", content)) - 1
            if listed < rows * (rows + (-1 if symmetry == "skew-symmetric" else 1)) // 2:
                raise EOFError
        return checked(mmread(io.BytesIO(content), spmatrix=False))


FORMAT = FileFormat(
    name="matrix_market",
    recognise=lambda start: start.content.startswith(b"%%MatrixMarket"),
    matrix=_matrix,
)
