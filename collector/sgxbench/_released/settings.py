"""Settings by name, where the product now asks each setting's record."""

from sgxbench._settings import all_settings

NATIVE_SETTINGS = tuple(each.name for each in all_settings() if each.native)
HARDWARE_SETTINGS = tuple(each.name for each in all_settings() if each.on_sgx)
SIMULATION = "sim"
COLOURS = {each.name: each.colour for each in all_settings()}
