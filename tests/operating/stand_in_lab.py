"""Plays `ansible` and `ansible-playbook` for the one host in lab.json. Its numbers are made up.

`faults` maps the number of a boot to what goes wrong in it. A number is a signal for the sweep.
"""

import json
import os
import sys

PIN, DECLARED = "/etc/sgxbench/microcode-release", "/etc/sgxbench/declared.json"
with open("lab.json") as file:  # noqa: PTH123 (pathlib would double the time to start)
    lab = json.load(file)
files, words = lab["files"], sys.argv[2:]


def after(flag, among=words):
    return among[among.index(flag) + 1]


def fault():
    return lab["faults"].get(str(len(lab["boots"])))


def boot():
    lab["boots"].append(files.get(PIN, ""))
    lab["running"] = lab["revisions"]["" if fault() == "old-revision" else files.get(PIN, "")]
    lab["down"] = fault() == "down"


def playbook():
    variables = json.loads(after("-e"))
    assert (after("--limit"), variables["lab_allow_reboot"]) == ("icelake", True)
    release = variables["microcode_release"]
    if lab["down"] or release not in lab["revisions"]:
        print("fatal: [icelake]: FAILED! =>", json.dumps({"msg": "no blob, or no host"}, indent=4))
        return 2
    files.pop(PIN, None)
    files.update({PIN: release} if release else {})
    files[DECLARED] = json.dumps({"microcode": lab["revisions"][release], "turbo": "off"})
    if lab["running"] != lab["revisions"][release]:
        boot()
    return 4 if lab["down"] else 0


def facts():
    turbo = "on" if fault() == "turbo" else "off"
    return {"microcode": lab["running"], "cpu_signature": "06-6a-06", "turbo": turbo}


def measure(argv):
    if isinstance(fault(), int):
        os.kill(os.getppid(), lab["faults"][str(len(lab["boots"]))])
        sys.exit()
    number = len(lab["boots"])
    level = 1e8 * lab["speed"].get(lab["running"], 1) * (1 + lab["noise"] * (number * 7 % 5 - 2))
    series = {"experiment": "e", "benchmark": "join/rho", "params": {}, "setting": "plain"}
    series |= {"metric": "throughput", "unit": "rows/s", "better": "higher", "simulated": False}
    run = {"sgxbench": 1, "uuid": f"00000000-0000-4000-8000-{number:012}", "source": "synthetic"}
    run |= {"host": after("--host", argv), "tag": after("--tag", argv), "status": "complete"}
    run |= {"time": f"2025-01-01T01:{number:02}:00+00:00", "environment": facts()}
    run |= {"profile": after("--profile", argv), "warnings": [], "details": {}}
    run |= {"gaps": [], "evidence": []}
    run |= {"series": [series | {"repetitions": [0, 1], "values": [level, level * 1.001]}]}
    files[after("--db", argv)] = json.dumps(run)
    if fault() == "crash":
        boot()


def command(argv):
    if argv[-1].endswith("boot_id"):
        return f"boot-{len(lab['boots'])}"
    if "cat" in argv or "export" in argv:
        return files.get(argv[-1])
    if "doctor" in argv:
        return json.dumps({"environment": facts()})
    if argv[0] == "rm":
        del files[argv[2]]
    elif "--dry-run" not in argv and argv[0] != "sh":
        measure(argv)
    return ""


def module(name, arguments):
    if lab["down"]:
        return {"unreachable": True, "msg": "no route"}
    if name == "command":
        out = command(arguments["argv"])
        return {"rc": int(out is None), "stdout": out or "", "stderr": "No such file" * (not out)}
    if name == "reboot" and lab["reboots"]:
        boot()
    elif name == "copy":
        files[arguments["dest"]] = arguments["content"]
    elif name == "file":
        files.pop(arguments["path"], None)
    return {}


status = 0
if sys.argv[1] == "ansible-playbook":
    status = playbook()
elif "--list-hosts" in words:
    print("  hosts (1):\n    icelake")
else:
    result = module(after("-m").rpartition(".")[2], json.loads(after("-a")))
    print(json.dumps({"plays": [{"tasks": [{"hosts": {"icelake": result}}]}]}))
with open("lab.json", "w") as file:  # noqa: PTH123
    json.dump(lab, file)
sys.exit(status)
