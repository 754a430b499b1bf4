"""The suite `mine`. Its engine reports how often it has started, by a file in its cache."""

SUITE = """
title = "Mine"
summary = "Our engine's queries."

[benchmark."mine/query"]
title = "Query"
summary = "One query on our engine"
command = ["./engine", "{rows}", "{cache}"]
params.rows = { type = "int", default = 1, help = "Rows in the table" }
metrics.throughput = { unit = "rows/s", title = "Throughput", pattern = '([0-9.]+) rows/s' }

[experiment.mine-size]
title = "The query by size"
benchmark = "mine/query"
settings = ["plain"]
grid = { rows = [1, 2] }
smoke.grid = { rows = 1 }

[[headline]]
experiment = "mine-size"
params = { rows = 2 }
"""
ENGINE = '#!/bin/sh\necho >>"$2/starts"\necho "$(wc -l <"$2/starts") rows/s"\n'
NIGHT = ["nightly", "mine", "--profile=smoke", "--db=night.db"]


def write_mine(parent):
    (folder := parent / "mine").mkdir(parents=True)
    (folder / "suite.toml").write_text(SUITE)
    (folder / "engine").write_text(ENGINE)
    (folder / "engine").chmod(0o755)
    return folder
