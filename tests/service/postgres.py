"""A PostgreSQL server of the tests' own, from Debian's package."""

import contextlib
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.service.server import free_port
from tests.support import require

_names = itertools.count()


class Postgres:
    def __init__(self, folder, programs):
        self.folder, self.programs, self.port = folder, programs, free_port()
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(folder, self.user)
        self.run("initdb", "--auth=trust", "--username=postgres", "--no-sync")

    def run(self, program, *arguments):
        environment = {
            "PGDATA": f"{self.folder}/data",
            "PGHOST": "127.0.0.1",
            "PGPORT": str(self.port),
            "PGUSER": "postgres",
        }
        subprocess.run(
            [self.programs / program, *arguments],
            env=environment,
            user=self.user,
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def start(self):
        options = f"-h 127.0.0.1 -k {self.folder}"
        self.run("pg_ctl", "start", "--wait", "--log", f"{self.folder}/log", "-o", options)

    def crash(self):
        self.run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self):
        name = f"test{next(_names)}"
        self.run("createdb", name)
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"


@contextlib.contextmanager
def running_postgres():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    require(found, "Debian's postgresql package")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder, found[-1])
        server.start()
        try:
            yield server
        finally:
            server.crash()
