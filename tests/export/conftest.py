import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import pytest
from export_engines import DuckDB, OnnxRuntime, Postgres, SQLite


@pytest.fixture(scope="session")
def postgres():
    """A throw-away cluster for each test process, reached only through its own socket."""
    psycopg = pytest.importorskip("psycopg")
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not installed:
        pytest.skip("the PostgreSQL server is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    # Not under tmp_path, which another user can't enter and which is too long for a socket.
    with tempfile.TemporaryDirectory(prefix="unitless-pg-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [installed[-1].with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, timeout=60)

        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-k {folder} -p 5432 -c listen_addresses='' -c fsync=off -c timezone=Asia/Tokyo"
        run("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", options)
        try:
            with psycopg.connect(
                host=folder, port=5432, user="tester", dbname="postgres", autocommit=True
            ) as connection:
                yield Postgres(connection)
        finally:
            run("pg_ctl", "stop", "-w", "-m", "immediate")


@pytest.fixture(scope="session")
def duckdb():
    with pytest.importorskip("duckdb").connect() as connection:
        yield DuckDB(connection)


@pytest.fixture(scope="session")
def sqlite():
    connection = sqlite3.connect(":memory:")
    yield SQLite(connection)
    connection.close()


@pytest.fixture(scope="session")
def onnx():
    return OnnxRuntime()


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "onnx"])
def engine(request):
    return request.getfixturevalue(request.param)
