"""Speaks the driver's protocol, and crashes, hangs or errs where script.json says so.

It logs each `run` to log.jsonl. Its numbers are made up, and depend only on the case.
"""

import ctypes
import json
import os
import signal
import sys
import time
import zlib
from pathlib import Path

PR_SET_PDEATHSIG = 1

folder = Path(sys.argv[0]).parent
script = json.loads((folder / "script.json").read_text())
log = folder / "log.jsonl"


def reply(**fields):
    print(json.dumps(fields), flush=True)


def run(request, setting):
    with log.open("a") as file:
        print(json.dumps({"pid": os.getpid(), "setting": setting, "request": request}), file=file)
    fault = next((f for word, f in script.get("faults", {}).items() if word in request), None)
    if fault == "hang" or len(log.read_text().splitlines()) == script.get("hang_at"):
        time.sleep(120)
    elif fault == "crash":
        print("last words", file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGUSR1)
    elif fault == "babble":
        print("not JSON", flush=True)
    elif fault == "infinite":
        reply(status="ok", metrics={"throughput": float("inf")})
    elif fault:
        reply(status=fault, reason="as scripted")
    else:
        case = [field for field in request if not field.startswith("spare_bytes=")]
        value = zlib.crc32(f"{case}{setting}".encode())
        reply(status="ok", metrics={"throughput": value, "time": 1 / value}, answer=7, proofs={})


def serve(setting):
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if setting == script.get("lacks"):
        reply(status="skipped", reason="the kernel does not offer it")
        return
    reply(status="ok", proofs={"setting": setting})
    for line in sys.stdin:
        verb, *request = line.rstrip("\n").split("\t")
        if verb == "run":
            run(request, setting)
        else:
            memory = 2**30 if "queue=mutex" in request else 2**20
            seconds = script.get("seconds", 1)
            reply(
                status="ok",
                memory_bytes=memory,
                setup_seconds=2 * seconds,
                seconds=seconds,
                inputs="same",
            )


if sys.argv[1] == "--describe":
    code = script.get("suite_code", "abc")
    reply(levels=["baseline", "avx2"], compiler="cc", flags="-O3", suite_code=code, benchmarks=[])
else:
    serve(sys.argv[2])
