"""A checkout that `make artifact` built has only the driver of its own CPU's level."""


def test_one_driver_is_enough_and_a_missing_level_is_named(sgxbench, stand_in):
    (stand_in.folder / "sgxbench-native-baseline").unlink()
    measure = "measure", "memory/chase", "--repeat", 1
    assert '"avx2"' in sgxbench("doctor", "--json").stdout
    said = sgxbench(*measure, "--level", "baseline", status=1).stderr
    assert "there is no sgxbench-native-baseline" in said


def test_a_driver_that_this_cpu_cannot_run_says_so(sgxbench, stand_in):
    (stand_in.folder / "sgxbench-native-baseline").write_text("#!/bin/sh\nkill -ILL $$\n")
    assert "built for another CPU: run `make build`" in sgxbench("run", status=1).stderr
