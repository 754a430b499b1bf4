"""What the rehearsal does, in order, and what must hold after each step. Each says what it saw."""

from __future__ import annotations

import base64
import signal
from pathlib import Path

from lab import (
    BIOS_REVISION,
    DASHBOARD_URL,
    FIRST,
    HOST,
    REVISIONS,
    SLOWER,
    TOO_OLD,
    Lab,
    changes_in,
)
from programs import CHECKOUT, RehearsalError, output, require, run, start, stop, wait_until
from stand_ins.slow_driver import BENCHMARK, TIMES
from workflow import run_job, script_of

_NIGHTS_BEFORE, _MOST_NIGHTS_AFTER = 4, 5
_SGXBENCH = CHECKOUT / ".venv/bin/sgxbench"
_PIN, _MARK = "/etc/sgxbench/microcode-release", "/etc/sgxbench/pin-before-sweep"


def dry_run(lab: Lab) -> str:
    """See what provisioning would change on a fresh Debian 12"""
    changes = changes_in(lab.provision("dry-run.log", FIRST, "CHECK=yes"))
    made = lab.guest.shell("find /etc /opt /usr/local -maxdepth 3 -name '*sgxbench*'")
    require(not made, f"the dry run made {made}")
    require(len(lab.guest.boots) == 1 and not lab.guest.has_sgx(), "the dry run touched the BIOS")
    return f"it foresees {changes} changes, and made none"


def provision(lab: Lab) -> str:
    """Provision it"""
    said = lab.provision("provision.log", FIRST)
    require(lab.token not in said, "the playbook printed the dashboard's token")
    require(lab.guest.has_sgx(), "the BMC does not have SGX on")
    _require_pin(lab, FIRST)
    return f"{changes_in(said)} changes in {len(lab.guest.boots)} boots; it runs release {FIRST}"


def provision_again(lab: Lab) -> str:
    """Provision it again"""
    boots = len(lab.guest.boots)
    changes = changes_in(lab.provision("provision-again.log", FIRST))
    require(not changes, f"the second run made {changes} changes: see provision-again.log")
    require(len(lab.guest.boots) == boots, "the second run rebooted the host")
    return "nothing changed"


def pin_below_the_bios(lab: Lab) -> str:
    """Ask for a release older than the BIOS's"""
    said = lab.provision("too-old.log", TOO_OLD, status=2)
    require(f"below the BIOS's {BIOS_REVISION:#x}" in said, "it failed for another cause")
    require(not changes_in(said), "it changed the host before it refused: see too-old.log")
    return f"{TOO_OLD} was refused before anything changed"


def nights(lab: Lab) -> str:
    """Run nights"""
    for _ in range(_NIGHTS_BEFORE):
        _night(lab)
    runs = lab.api("/runs")["items"]
    require(len(runs) == _NIGHTS_BEFORE, f"the dashboard has {len(runs)} runs")
    loaded = lab.guest.shell("docker images --no-trunc --quiet").split()
    for each in runs:
        whole = lab.api(f"/runs/{each['uuid']}")
        facts, details = whole["environment"], whole["details"]
        require(whole["source"] == "synthetic", f"a run is labelled {whole['source']}")
        require(details.get("image_digest") in loaded, f"a run names no image of {loaded}")
        commit = output("git", "-C", CHECKOUT, "rev-parse", "--short=12", "HEAD").decode().strip()
        require(details.get("image_commit", "").startswith(commit), f"a run is not of {commit}")
        revisions = facts["microcode"], facts.get("bios_microcode")
        wanted = hex(REVISIONS[FIRST]), hex(BIOS_REVISION)
        require(revisions == wanted, f"a run records the revisions {revisions}, not {wanted}")
    as_runner = "runuser -u sgxbench-runner -- docker version >/dev/null 2>&1 || echo refused"
    require(lab.guest.shell(as_runner) == "refused", "the runner's user can use Docker's socket")
    return f"the dashboard has {len(runs)} synthetic runs, each from the container"


def change_the_release(lab: Lab) -> str:
    """Roll out a release that slows one benchmark"""
    lab.provision("roll-out.log", SLOWER, "TAGS=microcode")
    _require_pin(lab, SLOWER)
    for count in range(1, _MOST_NIGHTS_AFTER + 1):
        _night(lab)
        for change in lab.api("/regressions"):
            if change["benchmark"] == BENCHMARK and change["alert"]:
                error = abs(change["change"] - (1 / TIMES - 1))
                require(error < 0.02, f"the change is sized {change['change']:+.1%}")
                blamed = change["cause"], (change["release"] or {}).get("name")
                require(blamed == ("microcode", SLOWER), f"the finding blames {change['changed']}")
                page = lab.page(f"/findings/{change['finding']}/")
                require(SLOWER in page and "synthetic" in page, "its page lacks release or label")
                size = f"{change['change']:+.0%} in {BENCHMARK}"
                planted = f"synthetic; {1 / TIMES - 1:+.0%} planted"
                return f"after {count} nights, a finding blames {SLOWER} for {size} ({planted})"
    raise RehearsalError(f"{_MOST_NIGHTS_AFTER} nights gave no finding in {BENCHMARK}")


def sweep(lab: Lab) -> str:
    """Sweep both releases, with a kill in the second boot"""
    db, log = lab.work / "sweeps.db", lab.logs / "sweep.log"
    options = f"--host {HOST} --experiment gather --profile smoke --rounds 1 --settle 0".split()
    command = _SGXBENCH, "sweep", FIRST, SLOWER, *options, "--inventory", lab.inventory, "--db", db
    env = {"ANSIBLE_VAULT_PASSWORD_FILE": str(lab.vault_password)}
    before = len(lab.guest.boots)
    # Its start would cost each boot a minute.
    lab.guest.shell("systemctl disable --now sgxbench-dashboard.service")
    first = start(*command, log=log, env=env)
    try:
        wait_until("a second boot", 3600, lambda: first.poll() or "boot 2 of" in log.read_text())
        require(first.poll() is None, f"the sweep ended before its second boot: see {log}")
    finally:
        stop(first, signal.SIGKILL)
    left = lab.guest.shell(f"cat {_PIN} {_MARK}").split()
    require(left == [FIRST, SLOWER], f"the killed sweep left the pin and its mark as {left}")
    # Two boots a release may leave it undecided, but it must not pass as safe.
    said = run(*command, log=log, env=env, statuses=[1, 3])
    require("resuming, with 1 of 4" in said, f"the sweep began anew: see {log}")
    require(
        "Measured 4 of 4 boots" in said and " failed: " not in said, f"a boot failed: see {log}"
    )
    require("synthetic" in said, f"the verdict is not labelled synthetic: see {log}")
    booted = [boot.revision for boot in lab.guest.boots[before:]]
    order = [REVISIONS[each] for each in (FIRST, SLOWER, SLOWER, FIRST, SLOWER)]
    require(booted == order, f"the host booted {[*map(hex, booted)]}, not {[*map(hex, order)]}")
    _require_pin(lab, SLOWER)
    require(not lab.guest.shell(f"ls {_MARK} 2>/dev/null || true"), "the sweep left its mark")
    lab.guest.shell("systemctl enable --now sgxbench-dashboard.service")
    _await_dashboard(lab)
    url = f"http://127.0.0.1:{lab.guest.dashboard_port}"
    run(_SGXBENCH, "push", "--db", db, url, log=log, env={"SGXBENCH_TOKEN": lab.token})
    return f"it resumed, measured 4 boots, and restored the pin to {SLOWER}"


def keep_the_store(lab: Lab, target: Path) -> None:
    """By the dashboard's own backup."""
    newest = 'base64 "$(ls -t /var/backups/sgxbench/results-*.db | head -n 1)"'
    copy = lab.guest.shell(f"systemctl start sgxbench-backup.service; {newest}")
    target.write_bytes(base64.b64decode(copy))


def _night(lab: Lab) -> None:
    _await_dashboard(lab)
    context = {
        "matrix.host": HOST,
        "vars.NIGHTLY_PROFILE": "smoke",
        "vars.NIGHTLY_SUITES": BENCHMARK.partition("/")[0],
        "vars.SGXBENCH_URL": DASHBOARD_URL,
        "secrets.SGXBENCH_TOKEN": lab.token,
    }
    status, said = run_job(lab.guest, script_of("nightly.yml", "measure", context))
    with (lab.logs / "nights.log").open("a") as log:
        print(said, file=log, end="\n\n")
    require(not status, f"{said}\nthe night ended with status {status}")


def _await_dashboard(lab: Lab) -> None:
    def answers() -> bool:
        try:
            return bool(lab.api("/health"))
        except OSError:
            return False

    wait_until("the dashboard", 600, answers)


def _require_pin(lab: Lab, release: str) -> None:
    found = lab.guest.shell(f"cat {_PIN}"), lab.guest.boots[-1].in_initramfs
    require(found == (release, REVISIONS[release]), f"the pin and its blob are {found}")
    running = lab.guest.running_revision()
    require(running == REVISIONS[release], f"the host runs {running:#x}, not release {release}")


STEPS = dry_run, provision, provision_again, pin_below_the_bios, nights, change_the_release, sweep
