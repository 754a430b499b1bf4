"""Plays `ansible` and `ansible-playbook` for the one host in lab.json. Its numbers are made up.

`faults` maps the number of a boot to what goes wrong in it. A number is a signal for the sweep.
`cases` has the experiment, the setting and the `noise` of each case, and by revision its `speed`,
which is null where it fails. An `old` host cannot choose cases. `suites` are those that its
sgxbench lists, and `program` is the digest of mine/query from the boot with that number on.
"""

import json
import os
import sys

PIN, DECLARED = "/etc/sgxbench/microcode-release", "/etc/sgxbench/declared.json"
SUITES = "/opt/sgxbench-suites"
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
    microcode = {"microcode": lab["running"], "bios_microcode": lab.get("floor", "unknown")}
    return microcode | {"cpu_signature": "06-6a-06", "turbo": turbo}


def named(case):
    params = case.get("params", {})
    return {"benchmark": case.get("benchmark", "join/rho"), "params": params} | {
        key: case[key] for key in ("experiment", "setting")
    }


def chosen(argv):
    cases = lab["cases"]
    if experiments := [argv[i + 1] for i, word in enumerate(argv) if word == "--experiment"]:
        cases = [case for case in cases if case["experiment"] in experiments]
    if "--cases" in argv:
        file = after("--cases", argv).rpartition("/")[2]
        listed = json.loads(next(text for name, text in files.items() if name.endswith(file)))
        cases = [case for case in cases if named(case) in listed]
    return cases


def plan(argv):
    seconds = {"seconds": lab["seconds"], "source": "measured"}
    return json.dumps({"cases": [named(case) | seconds for case in chosen(argv)], "seconds": 0})


def measure(argv):
    if isinstance(fault(), int):
        os.kill(os.getppid(), lab["faults"][str(len(lab["boots"]))])
        sys.exit()
    number = len(lab["boots"])
    series = {"metric": "throughput", "unit": "rows/s", "better": "higher", "simulated": False}
    run = {"sgxbench": 1, "uuid": f"00000000-0000-4000-8000-{number:012}", "source": "synthetic"}
    run |= {"host": after("--host", argv), "tag": after("--tag", argv), "status": "complete"}
    run |= {"time": f"2025-01-01T01:{number:02}:00+00:00", "environment": facts()}
    run |= {"profile": after("--profile", argv), "warnings": [], "details": {}}
    run |= {"gaps": [], "evidence": [], "series": []}
    if text := files.get(f"{SUITES}/mine/suite.toml"):
        run["details"]["suite.mine"] = text
    for first, digest in lab.get("program", {}).items():
        if number >= int(first):
            run["environment"]["program.mine/query"] = digest
    for case in chosen(argv):
        speed = case.get("speed", lab["speed"]).get(lab["running"], 1)
        if speed is None:
            run["gaps"].append(named(case) | {"kind": "failed", "reason": "it crashed"})
            continue
        level = 1e8 * speed * (1 + case.get("noise", lab["noise"]) * (number * 7 % 5 - 2))
        values = {"repetitions": [0, 1], "values": [level, level * 1.001]}
        run["series"].append(named(case) | series | values)
    lab["measured"].append(sorted(f"{c['experiment']} {c['setting']}" for c in chosen(argv)))
    files[after("--db", argv)] = json.dumps(run)
    if fault() == "crash":
        boot()


def command(argv):
    if {"run", "doctor", "export"} & {*argv}:
        lab.setdefault("programs", []).append(argv[argv[0] == "env"])
    if "--describe" in argv:
        return "sha256:1 abc"
    if argv[-1].endswith(SUITES):
        return "\n".join(name.split("/")[-2] for name in files if name.startswith(SUITES))
    if "list" in argv:
        return json.dumps({"suites": [{"name": name} for name in lab["suites"]]})
    if argv[-1].endswith("boot_id"):
        return f"boot-{len(lab['boots'])}"
    if "cat" in argv or "export" in argv:
        return files.get(argv[-1])
    if "doctor" in argv:
        return json.dumps({"environment": facts()})
    if argv[0] == "rm":
        del files[next(name for name in files if argv[2].endswith(name))]
    elif "--json" in argv:
        return plan(argv)
    elif "settle" in argv:
        lab["settled"].append(int(after("settle", argv)))
        return "its load was 3.10" if fault() == "busy" else ""
    elif "--dry-run" not in argv and argv[0] != "sh":
        measure(argv)
    return ""


def module(name, arguments):
    if lab["down"]:
        return {"unreachable": True, "msg": "no route"}
    if name == "command":
        if (
            lab["old"]
            and "run" in arguments["argv"]
            and {"--json", "--cases"} & {*arguments["argv"]}
        ):
            return {"rc": 2, "stdout": "", "stderr": "Error: No such option"}
        if "--experiment" in arguments["argv"] and not chosen(arguments["argv"]):
            return {"rc": 2, "stdout": "", "stderr": "sgxbench: unknown experiment"}
        out = command(arguments["argv"])
        return {"rc": int(out is None), "stdout": out or "", "stderr": "No such file" * (not out)}
    if name == "reboot" and lab["reboots"]:
        boot()
    elif name == "copy" and "src" in arguments:
        with open(arguments["src"]) as sent:  # noqa: PTH123
            files[arguments["dest"]] = sent.read()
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
