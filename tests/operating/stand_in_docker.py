"""Plays `docker`. A container is this checkout's sgxbench, with only what the options give it.

`docker.json` in STAND_IN has the calls so far. With a file `old` there, the image records nothing
of itself and loads no outside suite, and with `forbidden` the engine refuses the caller.
"""

import csv
import json
import os
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

ID, COMMIT = f"sha256:{'ab' * 32}", "0123456789ab"


def run(words, home):
    options, command = words[: words.index("--")], words[words.index("--") + 2 :]
    env = {name: os.environ[name] for name in ("PATH", "XDG_CACHE_HOME")}
    env["HOME"] = "/tmp"
    unknown = ("SGXBENCH_IMAGE", "SGXBENCH_SUITES") if has(home, "old") else ()
    places = {}
    for option, value in pairwise(options):
        if option == "--mount":
            mount = dict(field.partition("=")[::2] for field in next(csv.reader([value])))
            places[mount["target"]] = mount["source"]
        elif option == "--env" and "=" in value and not value.startswith(unknown):
            env.update([value.split("=", 1)])
    if "--entrypoint" in options:
        os.execve(sys.executable, [sys.executable, *command], env)
    root = tempfile.mkdtemp(dir=home)
    for target, source in sorted(places.items()):
        if not (link := Path(root + target)).exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(source)
    for name in {"SGXBENCH_LOCK", "SGXBENCH_CONFIG", "SGXBENCH_SUITES"} & env.keys():
        env[name] = ":".join(root + path for path in env[name].split(":"))
    os.chdir(root + dict(pairwise(options)).get("--workdir", "/results"))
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
