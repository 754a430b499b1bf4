"""Reads a host's microcode, and judges a change to it. It writes nothing."""

from __future__ import annotations

import base64
import hashlib
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any

from ansible.module_utils import microcode_formats as formats
from ansible.module_utils import microcode_rules as rules
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.urls import open_url

DOCUMENTATION = """
module: microcode_inspect
short_description: Read a host's microcode, and judge a change to it
description: Fails with the cause if the host could not take the change.
author: sgxbench
options:
  change: {description: What to judge., type: str, default: none, choices: [none, pin, unpin, sgx]}
  host:
    description: The role's root, paths, may_cross, may_reboot and bios_revision.
    type: dict
    required: true
  pin:
    description: Its release, mirror or content (in base64), sha256, table and hook.
    type: dict
    default: {}
"""
EXAMPLES = """
- name: Read the running revision
  microcode_inspect:
    host: "{{ microcode_settings }}"
"""
BOOT = Path("/boot")


def kernel_log(module: AnsibleModule) -> str:
    """The journal keeps the start that a long uptime pushes out of the kernel's own buffer."""
    log = ""
    for program, *options in (["dmesg"], ["journalctl", "--dmesg", "--boot", "--output=cat"]):
        if "Linux version" not in log and module.get_bin_path(program):
            log += module.run_command([program, *options])[1]
    return log


def check_initramfs_tools(module: AnsibleModule) -> None:
    """dracut, which Ubuntu 26.04 installs, would not run the pin's hook."""
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", "initramfs-tools"]
    if module.run_command(query, expand_user_and_vars=False)[1] != "installed":
        raise rules.RefusalError(
            "a pin needs the package initramfs-tools: install it, in place of any dracut"
        )


def newest(cpu: rules.Cpu, updates: list[formats.Update]) -> formats.Update | None:
    fitting = (each for each in updates if each.fits(cpu.cpuid, cpu.platform))
    return max(fitting, key=lambda each: each.revision, default=None)


def carried_by(cpu: rules.Cpu, image: Path) -> formats.Update | None:
    return newest(cpu, formats.early_updates(image.read_bytes())) if image.exists() else None


def fetch(cpu: rules.Cpu, pin: dict[str, Any]) -> bytes:
    if pin["content"] is not None:
        return base64.b64decode(pin["content"])
    url = f"{pin['mirror']}/microcode-{pin['release']}/intel-ucode/{cpu.signature}"
    try:
        return bytes(open_url(url, timeout=30).read())
    except (OSError, ValueError, HTTPException) as error:
        if getattr(error, "code", None) == 404:
            raise rules.RefusalError(
                f"there is no such release, or it has no blob for this CPU ({cpu.signature}), "
                f"as {url} is not found"
            ) from None
        raise rules.RefusalError(f"cannot download {url}: {error}") from None


def update_to_pin(cpu: rules.Cpu, pin: dict[str, Any]) -> formats.Update:
    blob = fetch(cpu, pin)
    digest = hashlib.sha256(blob).hexdigest()
    if str(pin["sha256"]).strip().lower() not in ("", digest):
        raise rules.RefusalError(f"its SHA-256 is {digest}, not '{pin['sha256']}'")
    try:
        updates = formats.updates_in(blob)
    except ValueError as cause:
        raise rules.RefusalError(f"the file is not Intel microcode: {cause}") from None
    if (update := newest(cpu, updates)) is None:
        raise rules.RefusalError(
            f"it has no blob for this CPU ({cpu.signature}, platform {cpu.platform:#x})"
        )
    for _, _, signature, known, _, platforms in (line.split(",") for line in pin["table"]):
        is_own = signature == cpu.signature and int(platforms, 16) & cpu.platform
        if is_own and known != hex(update.revision):
            raise rules.RefusalError(
                f"the blob is {update.revision:#x}, but that release has {known}"
            )
    return update


def pin_state(
    cpu: rules.Cpu, update: formats.Update, pin: dict[str, Any], paths: dict[str, Path]
) -> dict[str, Any]:
    """How much of this pin the host has. `archive` is empty if it has that."""
    kept = carried_by(cpu, paths["archive"]) == update
    stale = [str(x) for x in rules.initramfs_images(BOOT) if carried_by(cpu, x) != update]
    diversions = rules.text_of(Path("/var/lib/dpkg/diversions")).splitlines()
    hooked = (
        rules.text_of(paths["hook"]) == pin["hook"].strip()
        and paths["hook"].stat().st_mode & 0o100 != 0
        and str(paths["diverted_hook"]) in diversions
    )
    named = rules.text_of(paths["release"]) == pin["release"]
    declared = rules.object_in(paths["declared"]).get("microcode") == hex(update.revision)
    return {
        "revision": hex(update.revision),
        "archive": "" if kept else base64.b64encode(formats.early_archive(update)).decode(),
        "stale": stale,
        "hooked": hooked,
        "installed": kept and hooked and named and declared and not stale,
    }


def packaged_revision(cpu: rules.Cpu, root: Path) -> int:
    """Without a pin, the package intel-microcode loads the newest revision that it finds."""
    updates = []
    for pattern in (
        f"lib/firmware/intel-ucode/{cpu.signature}*",
        "usr/share/misc/intel-microcode*",
    ):
        for file in root.glob(pattern):
            with suppress(ValueError, OSError):
                updates += formats.updates_in(file.read_bytes())
    return update.revision if (update := newest(cpu, updates)) else 0


def images() -> list[Path]:
    """None where an initramfs does not decide the microcode."""
    with suppress(rules.RefusalError):
        return rules.initramfs_images(BOOT)
    return []


def inspect(module: AnsibleModule) -> dict[str, Any]:
    change, host, pin = (module.params[name] for name in ("change", "host", "pin"))
    root, paths = Path(host["root"]), {name: Path(x) for name, x in host["paths"].items()}
    found: dict[str, Any] = {
        "pinned": paths["release"].exists(),
        "pending": paths["pending"].exists(),
    }
    try:
        cpu = rules.read_cpu(root)
    except rules.RefusalError:
        # Such a host loads nothing. dis_ucode_ldr is also the way back from a pin that hangs it.
        if change == "pin":
            raise
        return found | {"running": "unknown", "floor": "unknown"}
    kept, given = rules.object_in(paths["record"]), rules.given_floor(cpu, host["bios_revision"])
    logged = rules.logged_floor(cpu, kernel_log(module))
    record = rules.floor_record(rules.identity(cpu, root), logged, kept, given)
    floor = int(record["revision"], 16) if record else None
    if given not in (None, floor):
        why = (
            f"the kernel found {floor:#x}"
            if floor
            else f"{paths['record']} has it for another BIOS"
        )
        module.warn(f"microcode_bios_revision {given:#x} is not used, as {why}")
    carried = {str(x): getattr(carried_by(cpu, x), "revision", 0) for x in images()}
    can_learn = bool(host["may_reboot"] and carried)
    removes_a_pin = change == "unpin" and found["pinned"]
    found |= {
        "running": ",".join(map(hex, cpu.running)),
        "floor": record.get("revision", "unknown"),
        "new_record": {} if record == kept else record,
        "learn": floor is None and not removes_a_pin and can_learn,
        "carried": {image: hex(revision) for image, revision in carried.items()},
    }
    try:
        if change == "pin":
            check_initramfs_tools(module)
            update = update_to_pin(cpu, pin)
            found |= pin_state(cpu, update, pin, paths)
            rules.check_revision(cpu, update.revision, floor, may_cross=host["may_cross"])
        elif removes_a_pin and (revision := packaged_revision(cpu, root)) > max(cpu.running):
            rules.check_crossing(cpu, revision, floor, may_cross=host["may_cross"])
        elif change == "sgx":
            revision = max([*cpu.running, *carried.values()])
            rules.check_crossing(cpu, revision, floor, may_cross=host["may_cross"])
    except rules.UnknownFloorError as doubt:
        if not can_learn:
            raise rules.RefusalError(
                f"{doubt}, and the kernel's log does not give the BIOS's revision: set "
                "lab_allow_reboot to learn it by a boot, or give it as microcode_bios_revision"
            ) from None
        found["learn"] = True
    return found


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "change": {"default": "none", "choices": ["none", "pin", "unpin", "sgx"]},
            "host": {"type": "dict", "required": True},
            "pin": {"type": "dict", "default": {}},
        },
        supports_check_mode=True,
    )
    work = {
        "none": "read the microcode",
        "pin": f"pin release {module.params['pin'].get('release')}",
        "unpin": "go without a pin",
        "sgx": "turn on SGX",
    }[module.params["change"]]
    try:
        module.exit_json(**inspect(module))
    except (rules.RefusalError, OSError) as cause:
        module.fail_json(msg=f"cannot {work}: {cause}")


if __name__ == "__main__":
    main()
