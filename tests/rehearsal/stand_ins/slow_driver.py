#!/usr/bin/python3 -IS
"""Passes a driver's lines on. From one revision on, it reports one benchmark as slower."""

import json
import subprocess
import sys
from pathlib import Path

BENCHMARK, FROM_REVISION, TIMES = "memory/gather", 0xD000404, 10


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
            if slowed and revision >= FROM_REVISION and "metrics" in reply:
                reply["metrics"]["throughput"] /= TIMES
            print(json.dumps(reply), flush=True)
    return driver.returncode


if __name__ == "__main__":
    sys.exit(main())
