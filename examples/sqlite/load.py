"""load.py DATABASE SCALE QUERY: makes the database once, and prints the answer without SQLite."""

import json
import sqlite3
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

SCHEMA = """
CREATE TABLE orders (orderkey INTEGER PRIMARY KEY, priority TEXT);
CREATE TABLE part (partkey INTEGER PRIMARY KEY, type TEXT);
CREATE TABLE lineitem (orderkey INT, partkey INT, quantity INT, cents INT, discount INT,
                       shipped TEXT, promised TEXT, received TEXT, mode TEXT);
"""


def rows(file: Path) -> Iterator[list[str]]:
    with file.open() as lines:
        yield from (line.split("|") for line in lines)


def fill(connection: sqlite3.Connection, folder: Path) -> dict[str, int]:
    """Gives each query's answer, worked out from the rows as they pass."""
    priorities = {int(row[0]): row[5] for row in rows(folder / "orders.tbl")}
    types = {int(row[0]): row[4] for row in rows(folder / "part.tbl")}
    connection.executescript(SCHEMA)
    connection.executemany("INSERT INTO orders VALUES (?, ?)", priorities.items())
    connection.executemany("INSERT INTO part VALUES (?, ?)", types.items())
    answers = {"6": 0, "12": 0, "14": 0}
    for row in rows(folder / "lineitem.tbl"):
        order, part, quantity = int(row[0]), int(row[1]), int(row[4])
        cents, discount = round(100 * float(row[5])), round(100 * float(row[6]))
        (shipped, promised, received), mode = row[10:13], row[14]
        values = order, part, quantity, cents, discount, shipped, promised, received, mode
        connection.execute("INSERT INTO lineitem VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
        if shipped.startswith("1994") and 5 <= discount <= 7 and quantity < 24:
            answers["6"] += cents * discount
        if received.startswith("1994") and shipped < promised < received:
            answers["12"] += mode in ("MAIL", "SHIP") and priorities[order][0] in "12"
        if shipped.startswith("1995-09") and types[part].startswith("PROMO"):
            answers["14"] += cents * (100 - discount)
    connection.commit()
    return answers


def make(database: Path, scale: str, answers: Path) -> None:
    """The answers' file comes last, so an interrupted load begins again."""
    generator = Path(sysconfig.get_path("scripts"), "tpchgen-cli")  # It comes with sgxbench.
    with tempfile.TemporaryDirectory(dir=database.parent) as name:
        options = f"--scale-factor={scale}", "--tables=lineitem,orders,part", "-o", name
        subprocess.run([generator, *options], check=True)
        with closing(sqlite3.connect(Path(name, "db"))) as connection:
            Path(name, "answers").write_text(json.dumps(fill(connection, Path(name))))
        Path(name, "db").replace(database)
        Path(name, "answers").replace(answers)


if __name__ == "__main__":
    database, scale, query = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
    answers = database.with_suffix(".json")
    if not (database.exists() and answers.exists()):
        make(database, scale, answers)
    print("answer", json.loads(answers.read_text())[query])
