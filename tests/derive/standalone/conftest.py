import glob
import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import pytest

from derive.codegen.request import DIALECTS
from tests.derive.standalone.engines import Database


@pytest.fixture(scope="session")
def postgres():
    """A connection to a server of our own, which listens on a Unix socket only."""
    psycopg = pytest.importorskip("psycopg")
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    if not found:
        pytest.skip("PostgreSQL is not installed; on Debian, apt-get install postgresql")
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        if user:
            shutil.chown(folder, user)

        programs, where = Path(found).resolve().parent, {"user": user, "cwd": folder}
        options = ["--auth=trust", "--username=tester", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([programs / "initdb", "data", *options], check=True, capture_output=True, **where)
        # Not through pg_ctl, which detaches the server, so that it would outlive an interrupted run.
        command = [programs / "postgres", "-D", "data", "-F", "-p", "5432", "-k", folder, "-h", ""]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **where) as server:
            try:
                assert any("ready to accept connections" in line for line in server.stderr)
                address = {"host": folder, "port": 5432, "user": "tester", "dbname": "postgres"}
                with psycopg.connect(**address, autocommit=True) as connection:
                    yield connection
            finally:
                server.terminate()
                server.communicate()


@pytest.fixture(scope="session", params=DIALECTS)
def database(request):
    if request.param == "postgres":
        return Database("postgres", request.getfixturevalue("postgres"))
    engine = sqlite3 if request.param == "sqlite" else pytest.importorskip("duckdb")
    return Database(request.param, engine.connect(":memory:"))
