#!/usr/bin/python
"""Applies the first stage of BIOS settings that is not yet in force, reboots, and reads it back.

Only a current value counts. A BMC may accept a hidden attribute, and then drop it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.bios_redfish import BiosError, Bmc

Settings = Mapping[str, Any]

# A new owner epoch changes the sealing keys, as a factory reset does.
_KEY_RESET = re.compile(r"factory.*reset|sgx.*reset|reset.*sgx|epoch", re.IGNORECASE)
_CLEAR = "discard the pending BIOS values in the BMC and try again"
_UNARMED = (None, "", "Off", "Disabled", "Disable")


def check_table(vendors: list[dict[str, Any]]) -> None:
    for vendor in vendors:
        for stage in vendor["stages"]:
            for name, value in stage.items():
                if _KEY_RESET.search(name):
                    raise BiosError(f"{name} can destroy the SGX keys: take it out of the table")
                if isinstance(value, bool):
                    raise BiosError(f"{name} is {value}: quote On and Off, or YAML changes them")


def vendor_of(system: Settings, vendors: list[dict[str, Any]]) -> dict[str, Any]:
    maker = system.get("Manufacturer") or ""
    for vendor in vendors:
        if maker.lower().startswith(vendor["manufacturer"].lower()):
            return vendor
    raise BiosError(f"the table has no manufacturer {maker!r}: add it to bios_extra_vendors")


def check_identity(system: Settings, host_ids: list[str]) -> None:
    """A wrong address with a shared password would reboot some other server."""
    own = {
        str(system.get(name)).lower()
        for name in ("SerialNumber", "SKU", "UUID")
        if system.get(name)
    }
    known = {each.lower() for each in host_ids} - {"", "na"}
    if own and known and not own & known:
        raise BiosError(
            f"this BMC manages another server ({', '.join(sorted(own))}), and the host is "
            f"{', '.join(sorted(known))}: correct bios_bmc_address"
        )


def unmet(stage: Settings, current: Settings) -> dict[str, Any]:
    # Ansible before 2.19 turns a templated null into an empty string, and a number into text.
    return {
        name: value
        for name, value in stage.items()
        if value not in (None, "") and str(current.get(name)) != str(value)
    }


def spelled(settings: Settings) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def check_reboot(current: Settings, others: Settings, accept_pending: bool) -> None:
    """`others` are pending changes that are not ours, which the reboot would apply too."""
    resets = [name for name in others if _KEY_RESET.search(name)] + [
        name
        for name, value in current.items()
        if _KEY_RESET.search(name) and "reset" in name.lower() and value not in _UNARMED
    ]
    if resets:
        raise BiosError(
            f"a reboot could destroy the SGX keys, as {resets[0]} is set or pending: "
            "clear it in the BMC first"
        )
    if others and not accept_pending:
        raise BiosError(
            f"other changes are pending ({', '.join(others)}): "
            "clear them in the BMC, or set bios_accept_pending"
        )


def job_obstacle(bmc: Bmc, job: str) -> str | None:
    """Dell's job runs only at a boot that comes after it was scheduled."""
    task = bmc.get(job)
    said = " ".join(message.get("Message", "") for message in task.get("Messages", []))
    if task.get("TaskState") in ("Exception", "Killed", "Cancelled"):
        raise BiosError(f"the BIOS job {job} failed: {said}")
    return None if "successfully scheduled" in said else f"the job {job} is not scheduled: {said}"


def apply_stage(bmc: Bmc, system: Settings, stage: Settings, job: bool, accept: bool) -> None:
    link = system["Bios"]["@odata.id"]
    bios = bmc.get(link)
    current = bios["Attributes"]
    if hidden := [name for name in stage if name not in current]:
        raise BiosError(
            f"this BIOS does not show {', '.join(hidden)}: it has another name here, or the CPU, "
            "the DIMMs or another setting keep it hidden"
        )
    target = bios["@Redfish.Settings"]["SettingsObject"]["@odata.id"]
    settings = bmc.send("GET", target)
    pending = unmet(settings.body.get("Attributes", {}), current)
    check_reboot(current, {name: pending[name] for name in pending if name not in stage}, accept)

    # An interrupted run may have left this stage pending, and Dell refuses a second job.
    if unmet(stage, pending):
        timing = {"@Redfish.SettingsApplyTime": {"ApplyTime": "OnReset"}} if job else {}
        made = bmc.send("PATCH", target, {"Attributes": stage, **timing}, settings.etag).location
        if job:
            if not made:
                raise BiosError(f"the BMC made no job for the settings: {_CLEAR}, or update it")
            bmc.wait(lambda: job_obstacle(bmc, made))
    bmc.restart(system)

    def not_in_force() -> str | None:
        left = unmet(stage, bmc.get(link)["Attributes"])
        if not left:
            return None
        return (
            f"the BIOS has not taken {spelled(left)}, although the BMC accepted it: "
            "it is hidden or locked, or this hardware cannot do it. See the BMC's log"
        ) + (f". If no job was scheduled for it, {_CLEAR}" if job else "")

    bmc.wait(not_in_force)


def converge(given: Settings, check_mode: bool) -> dict[str, Any]:
    check_table(given["vendors"])
    names = ("address", "user", "password", "ca_file", "verify", "timeout", "poll")
    bmc = Bmc(*(given[name] for name in names))
    system = bmc.system()
    check_identity(system, given["host_ids"])
    vendor = vendor_of(system, given["vendors"])
    current = bmc.get(system["Bios"]["@odata.id"])["Attributes"]
    plan = [left for stage in vendor["stages"] if (left := unmet(stage, current))]
    if not plan:
        return {"changed": False}
    work = f"{len(plan)} reboot(s), to set " + "; then ".join(map(spelled, plan))
    if check_mode:
        return {"changed": True, "warning": f"the BIOS needs {work}"}
    # Nothing is left pending, or it would take effect at some later boot, amid measurements.
    if not given["allow_reboot"]:
        raise BiosError(f"the BIOS needs {work}. Nothing was changed: set lab_allow_reboot")
    if plan[0] in given["applied"]:
        raise BiosError(f"a later stage undid {spelled(plan[0])}: the table's settings conflict")
    apply_stage(bmc, system, plan[0], vendor["job"], given["accept_pending"])
    return {"changed": True, "applied": [*given["applied"], plan[0]]}


def main() -> None:
    vendor = {
        "manufacturer": {"required": True},
        "job": {"type": "bool", "default": False},
        "stages": {"type": "list", "elements": "dict", "required": True},
    }
    module = AnsibleModule(
        argument_spec={
            "address": {"required": True},
            "user": {"required": True},
            "password": {"required": True, "no_log": True},
            "ca_file": {"type": "path"},
            "verify": {"type": "bool", "default": True},
            "vendors": {"type": "list", "elements": "dict", "options": vendor, "required": True},
            "allow_reboot": {"type": "bool", "default": False},
            "accept_pending": {"type": "bool", "default": False},
            "host_ids": {"type": "list", "elements": "str", "default": []},
            "applied": {"type": "list", "elements": "dict", "default": []},
            "timeout": {"type": "float", "required": True},
            "poll": {"type": "float", "required": True},
        },
        supports_check_mode=True,
    )
    try:
        result = converge(module.params, module.check_mode)
    except BiosError as error:
        module.fail_json(msg=str(error))
    except KeyError as error:
        module.fail_json(msg=f"the BMC's answer has no {error}: it cannot set the BIOS by Redfish")
    if warning := result.pop("warning", None):
        module.warn(warning)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
