#!/usr/bin/python
"""Checks all that the BIOS needs, then applies the next stage, reboots, and reads it back.

Only a current value counts. A BMC may accept a hidden attribute, and then drop it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from itertools import chain, zip_longest
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.bios_redfish import BiosError, Bmc
from ansible.module_utils.bios_registry import Attribute, objection, read_registry

Settings = Mapping[str, Any]
Warn = Callable[[str], None]

# A new owner epoch changes the sealing keys, as a factory reset does.
_KEY_RESET = re.compile(r"factory.*reset|sgx.*reset|reset.*sgx|epoch", re.IGNORECASE)
_CLEAR = "discard the pending BIOS values in the BMC and try again"
_UNARMED = (None, "", "Off", "Disabled", "Disable")


def chains_of(vendor: Settings) -> list[list[Settings]]:
    chains: list[list[Settings]] = vendor["chains"] or [vendor["stages"] or []]
    if not all(isinstance(stage, dict) for stage in chain(*chains)):
        raise BiosError(f"each of {vendor['manufacturer']}'s chains must be a list of stages")
    return chains


def check_table(vendors: list[dict[str, Any]]) -> None:
    for vendor in vendors:
        for stage in chain(*chains_of(vendor)):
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


def plan_for(vendor: Settings, current: Settings, skipped: list[str]) -> list[dict[str, Any]]:
    """What each reboot is to set."""
    left = [
        filter(None, (unmet({**stage, **dict.fromkeys(skipped)}, current) for stage in stages))
        for stages in chains_of(vendor)
    ]
    return [
        {name: value for stage in stages if stage for name, value in stage.items()}
        for stages in zip_longest(*left)
    ]


def check_plan(
    plan: list[dict[str, Any]], current: Settings, registry: Mapping[str, Attribute]
) -> None:
    faults = []
    for number, stage in enumerate(plan):
        for name, value in stage.items():
            if name not in current and (number == 0 or (registry and name not in registry)):
                faults.append(
                    f"this BIOS does not show {name}: it has another name here, or the CPU, "
                    "the DIMMs or another setting keep it hidden"
                )
            elif name in registry and (said := objection(registry[name], name, value, number == 0)):
                faults.append(said)
    if faults:
        raise BiosError("; ".join(faults))


def checked_plan(
    bmc: Bmc, bios: Settings, vendor: Settings, use_registry: bool, warn: Warn
) -> list[dict[str, Any]]:
    current = bios["Attributes"]
    wanted = {name: each[name] for each in plan_for(vendor, current, []) for name in each}
    registry = {}
    if wanted and use_registry:
        try:
            registry = read_registry(bmc, bios)
        except BiosError as error:
            warn(f"no attribute registry, so the BIOS's values are not checked beforehand: {error}")
    skipped = [
        name
        for name in vendor["if_listed"]
        if name in wanted and not (name in registry and str(wanted[name]) in registry[name].values)
    ]
    for name in skipped:
        warn(f"{name} is left as it is, since the BMC does not list {wanted[name]} for it")
    plan = plan_for(vendor, current, skipped)
    check_plan(plan, current, registry)
    return plan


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


def check_power(system: Settings) -> None:
    offered = system["Actions"]["#ComputerSystem.Reset"].get("ResetType@Redfish.AllowableValues")
    if offered and not {"GracefulShutdown", "On"} <= set(offered):
        raise BiosError(
            f"this BMC cannot shut the host down and turn it on (only {', '.join(offered)}): "
            "set the BIOS by hand, and leave out bios_bmc_address"
        )


def settings_link(bios: Settings) -> str:
    return str(bios["@Redfish.Settings"]["SettingsObject"]["@odata.id"])


def apply_stage(bmc: Bmc, system: Settings, target: str, stage: Settings, job: bool) -> None:
    link = system["Bios"]["@odata.id"]
    settings = bmc.send("GET", target)
    # An interrupted run may have left this stage pending, and Dell refuses a second job.
    if unmet(stage, settings.body.get("Attributes", {})):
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


def converge(given: Settings, check_mode: bool, warn: Warn) -> dict[str, Any]:
    check_table(given["vendors"])
    names = ("address", "user", "password", "ca_file", "verify", "timeout", "poll")
    bmc = Bmc(*(given[name] for name in names))
    system = bmc.system()
    check_identity(system, given["host_ids"])
    vendor = vendor_of(system, given["vendors"])
    bios = bmc.get(system["Bios"]["@odata.id"])
    plan = checked_plan(bmc, bios, vendor, given["use_registry"], warn)
    pending = unmet(bmc.get(settings_link(bios)).get("Attributes", {}), bios["Attributes"])
    if not plan:
        if pending:
            warn(f"the next boot will apply pending BIOS changes ({', '.join(pending)})")
        return {"changed": False}
    others = {name: value for name, value in pending.items() if name not in plan[0]}
    check_reboot(bios["Attributes"], others, given["accept_pending"])
    check_power(system)
    for name in chain(*plan):
        if "registration" in name.lower():
            warn(f"{name} lets Intel's agent contact Intel: see bios_auto_registration")
    work = f"{len(plan)} reboot(s), to set " + "; then ".join(map(spelled, plan))
    if check_mode:
        warn(f"the BIOS needs {work}")
        return {"changed": not given["only_check"]}
    # Nothing is left pending, or it would take effect at some later boot, amid measurements.
    if not given["allow_reboot"]:
        raise BiosError(f"the BIOS needs {work}. Nothing was changed: set lab_allow_reboot")
    if given["only_check"]:
        return {"changed": False}
    if plan[0] in given["applied"]:
        raise BiosError(f"a later stage undid {spelled(plan[0])}: the table's settings conflict")
    apply_stage(bmc, system, settings_link(bios), plan[0], vendor["job"])
    return {"changed": True, "applied": [*given["applied"], plan[0]]}


def main() -> None:
    vendor = {
        "manufacturer": {"required": True},
        "job": {"type": "bool", "default": False},
        "stages": {"type": "list", "elements": "dict"},
        "chains": {"type": "list", "elements": "list"},
        "if_listed": {"type": "list", "elements": "str", "default": []},
    }
    module = AnsibleModule(
        argument_spec={
            "address": {"required": True},
            "user": {"required": True},
            "password": {"required": True, "no_log": True},
            "ca_file": {"type": "path"},
            "verify": {"type": "bool", "default": True},
            "vendors": {
                "type": "list",
                "elements": "dict",
                "options": vendor,
                "required": True,
                "required_one_of": [("stages", "chains")],
                "mutually_exclusive": [("stages", "chains")],
            },
            "only_check": {"type": "bool", "default": False},
            "use_registry": {"type": "bool", "default": True},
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
        result = converge(module.params, module.check_mode, module.warn)
    except BiosError as error:
        module.fail_json(msg=str(error))
    except KeyError as error:
        module.fail_json(msg=f"the BMC's answer has no {error}: it cannot set the BIOS by Redfish")
    module.exit_json(**result)


if __name__ == "__main__":
    main()
