"""Plays `docker`. A container is this checkout's sgxbench, with only what the options give it.

`docker.json` in STAND_IN has the calls so far. With a file `old` there, the image records nothing
of itself, and with `forbidden` the engine refuses the caller.
"""

import csv
import json
import os
import sys
from itertools import pairwise
from pathlib import Path

ID, COMMIT = f"sha256:{'ab' * 32}", "0123456789ab"


def run(words, home):
    options, command = words[: words.index("--")], words[words.index("--") + 2 :]
    env = {name: os.environ[name] for name in ("PATH", "XDG_CACHE_HOME")}
    places = {}
    for option, value in pairwise(options):
        if option == "--mount":
            mount = dict(field.partition("=")[::2] for field in next(csv.reader([value])))
            places[mount["target"]] = mount["source"]
        elif option == "--env" and "=" in value and not ("IMAGE" in value and has(home, "old")):
            env.update([value.split("=", 1)])
    env["SGXBENCH_LOCK"] = places[env["SGXBENCH_LOCK"]]
    command = [word.replace("/results/", places["/results"] + "/") for word in command]
    (home / "pid").write_text(str(os.getpid()))
    os.execve(sys.executable, [sys.executable, "-m", "sgxbench", *command], env)


def has(home, name):
    return (home / name).exists()


if __name__ == "__main__":
    folder = Path(os.environ["STAND_IN"])
    with (folder / "docker.json").open("a") as calls:
        print(json.dumps(sys.argv[1:]), file=calls)
    if has(folder, "forbidden"):
        sys.exit("permission denied")
    if sys.argv[1] == "run":
        run(sys.argv[2:], folder)
    print({"info": "lab-1 []", "image": f"{ID} {COMMIT}"}.get(sys.argv[1], ""))
