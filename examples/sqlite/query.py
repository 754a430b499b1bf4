"""query.py DATABASE SQL_FILE memory|file: runs one query, and prints its answer and time."""

import sqlite3
import sys
import time
from pathlib import Path

database, sql = Path(sys.argv[1]).absolute(), Path(sys.argv[2]).read_text()
connection = sqlite3.connect(f"{database.as_uri()}?immutable=1", uri=True)
if sys.argv[3] == "memory":
    connection.backup(copy := sqlite3.connect(":memory:"))
    connection = copy

began = time.perf_counter()
[(answer,)] = connection.execute(sql)
print(f"took {1000 * (time.perf_counter() - began):.3f} ms")
print(f"answer {answer}")
