"""The released version, as a baseline to measure beside in the same run."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

COMMIT = "9420c7e"
ROOT = Path(__file__).parents[1]


def environment(root: Path = ROOT) -> dict[str, str]:
    """For a process that is to import the library and the service of this checkout."""
    return {**os.environ, "PYTHONPATH": f"{root / 'core'}{os.pathsep}{root / 'service'}"}


@contextlib.contextmanager
def released() -> Iterator[dict[str, str]]:
    """The `environment` of a temporary copy. Its first run compiles kernels, so do not time it."""
    with tempfile.TemporaryDirectory(prefix="rareweak-released-") as folder:
        archive = subprocess.check_output(["git", "archive", COMMIT, "core", "service"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield environment(Path(folder))
