"""Running the `rareweak` command."""

import csv
import os
import subprocess

from tests.service.server import RAREWEAK


def run(*arguments, **environment):
    return subprocess.run(
        [RAREWEAK, *map(str, arguments)],
        env=os.environ | {"COLUMNS": "300"} | environment,
        capture_output=True,
        text=True,
        check=False,
    )


def output(*arguments):
    finished = run(*arguments)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def table(*arguments):
    return list(csv.DictReader(output(*arguments).splitlines(), delimiter="\t"))


def refusal(*arguments):
    finished = run(*arguments)
    assert finished.returncode in (1, 2)
    assert finished.stdout == ""
    assert "Traceback" not in finished.stderr
    return finished.stderr
