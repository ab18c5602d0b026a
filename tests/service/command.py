"""Running the `rareweak` command."""

import csv
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.service.server import RAREWEAK, started
from tests.support import ROOT


def run(*arguments, **environment):
    """With an `environment`, the process is fresh, since Python reads some of it at start-up."""
    command = [RAREWEAK, *map(str, arguments)]
    with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as errors:
        variables = os.environ | {"COLUMNS": "300"} | environment
        process = started(
            command, fresh=bool(environment), env=variables, stdout=out, stderr=errors
        )
        code = process.wait()
        texts = (Path(file.name).read_text() for file in (out, errors))
        return subprocess.CompletedProcess(command, code, *texts)


def output(*arguments):
    finished = run(*arguments)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def table(*arguments):
    return list(csv.DictReader(output(*arguments).splitlines(), delimiter="\t"))


def run_page(name, folder):
    """The shell commands of a page of the documentation."""
    (folder / "examples").symlink_to(ROOT / "examples")
    steps = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / name).read_text(), re.DOTALL)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    subprocess.run(["bash", "-ec", "".join(steps)], cwd=folder, env=environment, check=True)


def refusal(*arguments):
    finished = run(*arguments)
    assert finished.returncode in (1, 2)
    assert finished.stdout == ""
    assert "Traceback" not in finished.stderr
    return finished.stderr
