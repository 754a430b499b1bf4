#!/usr/bin/python3 -IS
"""Passes a driver's lines on, with made-up times: from one revision on, one benchmark is slower.

An emulator's own times follow the load on its host, by enough to hide a tenfold slowdown.
"""

import json
import random
import subprocess
import sys
from pathlib import Path

BENCHMARK, FROM_REVISION, TIMES = "memory/gather", 0xD000404, 1.25
_NOISE = 0.005


def made_up(metric: str, times: float) -> float:
    """The suite's other metrics are in seconds."""
    seconds = 1e-8 * times * random.gauss(1, _NOISE)
    return 1 / seconds if metric == "throughput" else seconds


def main() -> int:
    own = Path(sys.argv[0])
    revision = int(Path("/sys/devices/system/cpu/cpu0/microcode/version").read_text(), 16)
    command = [str(own.parent / "real" / own.name), *sys.argv[1:]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as driver:
        assert driver.stdin
        assert driver.stdout
        print(driver.stdout.readline().decode(), end="", flush=True)
        for request in sys.stdin.buffer:
            driver.stdin.write(request)
            driver.stdin.flush()
            reply = json.loads(driver.stdout.readline())
            slowed = request.startswith(f"run\t{BENCHMARK}\t".encode())
            times = TIMES if slowed and revision >= FROM_REVISION else 1
            for metric in reply.get("metrics", ()):
                reply["metrics"][metric] = made_up(metric, times)
            print(json.dumps(reply), flush=True)
    return driver.returncode


if __name__ == "__main__":
    sys.exit(main())
