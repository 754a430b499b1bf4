"""What a BMC's attribute registry says that the BIOS can take."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.bios_redfish import BiosError, Bmc


@dataclass(frozen=True)
class Attribute:
    values: list[str]
    read_only: bool


def _location(bmc: Bmc, name: str) -> str:
    links = {
        member["@odata.id"].rstrip("/").rpartition("/")[2]: member["@odata.id"]
        for member in bmc.get("/redfish/v1/Registries")["Members"]
    }
    # Dell files its registry under another version than the one that its BIOS names.
    alike = [each for each in links if each.partition(".")[0] == name.partition(".")[0]]
    if name not in links and len(alike) != 1:
        raise BiosError(f"the BMC does not list {name}")
    places = bmc.get(links[name if name in links else alike[0]])["Location"]
    return str(next((each for each in places if each.get("Language") == "en"), places[0])["Uri"])


def read_registry(bmc: Bmc, bios: Mapping[str, Any]) -> dict[str, Attribute]:
    try:
        registry = bmc.get(_location(bmc, bios["AttributeRegistry"] or "a registry"))
        entries = {e["AttributeName"]: e for e in registry["RegistryEntries"]["Attributes"]}
    except LookupError as error:
        raise BiosError(f"the BMC's answer is incomplete: {error}") from None

    def listed(name: str, key: str) -> list[str]:
        return [str(value.get(key)) for value in entries[name].get("Value") or []]

    def matches(key: str) -> int:
        return sum(str(bios["Attributes"].get(name)) in listed(name, key) for name in entries)

    # Supermicro's values are what the others only display.
    key = max("ValueName", "ValueDisplayName", key=matches)
    return {
        name: Attribute(listed(name, key), bool(entry.get("ReadOnly")))
        for name, entry in entries.items()
    }


def objection(attribute: Attribute, name: str, value: Any, now: bool) -> str | None:
    """`now` is whether the next reboot is to set it. Otherwise that may unlock it."""
    if attribute.read_only:
        # Dell lists only the current value of some settings while they are locked.
        locked = f"{name} is read-only: the CPU, the DIMMs or another setting keep it locked"
        return locked if now else None
    if attribute.values and str(value) not in attribute.values:
        return f"{name} cannot be {value}, only {', '.join(attribute.values)}"
    return None
