import glob
import os
import shutil
import sqlite3
import subprocess
import tempfile

import pytest

from derive.codegen.request import DIALECTS
from tests.derive.standalone.engines import CLibrary, Database


@pytest.fixture(scope="session")
def postgres():
    """A connection to a server of our own, which listens on a Unix socket only."""
    psycopg = pytest.importorskip("psycopg")
    found = shutil.which("pg_ctl") or max(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"), default=None)
    if not found:
        pytest.skip("PostgreSQL is not installed; on Debian, apt-get install postgresql")
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        if user:
            shutil.chown(folder, user)

        def pg_ctl(*arguments):
            command = [found, "--silent", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True)

        pg_ctl("init", "-o", "--auth=trust --username=tester --encoding=UTF8 --no-locale --no-sync")
        pg_ctl(
            "start", "--wait", "-l", f"{folder}/log", "-o", f"-F -p 5432 -k {folder} -c listen_addresses=''"
        )
        try:
            with psycopg.connect(
                host=folder, port=5432, user="tester", dbname="postgres", autocommit=True
            ) as connection:
                yield connection
        finally:
            pg_ctl("stop", "--mode=immediate")


@pytest.fixture(scope="session", params=DIALECTS)
def database(request):
    if request.param == "postgres":
        return Database("postgres", request.getfixturevalue("postgres"))
    engine = sqlite3 if request.param == "sqlite" else pytest.importorskip("duckdb")
    return Database(request.param, engine.connect(":memory:"))


@pytest.fixture(scope="session")
def gcc():
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    return CLibrary
