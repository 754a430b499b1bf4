"""examples/sqlite, on the real SQLite."""

import json
import shutil
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/sqlite"


def test_each_query_gives_a_ratio_and_a_wrong_one_is_caught(sgxbench, tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "sqlite")
    ratio = "ratio", "sqlite/tpch", "scale=0.01", "--blocks", 2, "--warm-up", 0, "--json"
    found = json.loads(sgxbench(*ratio, "query=6,12,14", env={"SGXBENCH_SUITES": "sqlite"}).stdout)
    assert [each["proofs"]["answer"] for each in found] == ["checked"] * 3
    assert all(each["answer"] > 0 and each["ratio"] > 0 for each in found)

    sql = folder / "q6.sql"
    sql.write_text(sql.read_text().replace("< 24", "<= 24"))
    words = "query=6", "storage=file", "--setting", "plain"
    done = sgxbench(*ratio, *words, env={"SGXBENCH_SUITES": "sqlite"}, status=1)
    assert "wrong answer" in done.stderr
