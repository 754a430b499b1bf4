"""Finds the drivers, and asks what they are."""

from __future__ import annotations

import os
import platform
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

import sgxbench
from sgxbench.errors import UsageError, WorkError, _known
from sgxbench.host.sgx import runtime_version
from sgxbench.running.replies import Description

LEVELS = ("baseline", "avx2", "avx512")
_DESCRIBE_SECONDS = 30
_CONTAINER_CHOICE = "/etc/sgxbench/container.env"
_CODE_OF = "suite_code."
_SDK_FACTS = ("sgx_sdk", "sgx_runtime", "enclave")


@dataclass(frozen=True)
class Target:
    """Which build of the kernels runs."""

    level: str
    debug_enclave: bool = False

    @staticmethod
    def of(environment: Mapping[str, str]) -> Target:
        """The target that `build_facts` recorded."""
        return Target(environment["isa_level"], environment.get("enclave") == "debug")


@dataclass(frozen=True)
class Sdk:
    """The SGX SDK with which the enclaves were built."""

    sdk: Path
    version: str


class _SuiteCodes(BaseModel):
    """suite_codes.json. `all` is the `suite_code` of the build that wrote it."""

    all: str
    suites: dict[str, str]


_SDK: TypeAdapter[Sdk | None] = TypeAdapter(Sdk | None)


def installed_sdk() -> Sdk | None:
    """None if this build has no enclaves."""
    try:
        return _SDK.validate_json(find_driver("enclaves.json").read_bytes())
    except WorkError:
        return None


def find_driver(name: str) -> Path:
    """The program of that name, from SGXBENCH_DRIVERS if it is set, else from the package."""
    chosen = os.environ.get("SGXBENCH_DRIVERS")
    # An editable install has two folders: the sources, and what CMake installed.
    folders = [Path(chosen)] if chosen else [Path(each, "bin") for each in sgxbench.__path__]
    for folder in folders:
        if (folder / name).is_file():
            return (folder / name).absolute()
    if chosen:
        raise WorkError(f"there is no {name} in {chosen!r}: correct or unset SGXBENCH_DRIVERS")
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise WorkError(
            f"measuring needs x86-64 Linux, and this is {platform.machine()} {platform.system()}: "
            "measure on another host, and bring its store here"
        )
    if _measures_in_container():
        raise WorkError(
            "this host measures in a container, and has no drivers of its own: "
            "run `sgxbench-container` in place of `sgxbench`"
        )
    raise WorkError(f"the driver {name} is not built: run `make build`")


def _measures_in_container() -> bool:
    """Whether provisioning chose one. The container sees that file too."""
    return Path(_CONTAINER_CHOICE).exists()


def _lowest_driver() -> Path:
    """Any can describe the build, and `make artifact` builds only one."""
    for level in LEVELS:
        with suppress(WorkError):
            return find_driver(f"sgxbench-native-{level}")
    return find_driver("sgxbench-native-baseline")


def describe() -> Description:
    """Raises WorkError where there is no driver that runs."""
    driver = _lowest_driver()
    try:
        output = subprocess.run(
            [driver, "--describe"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=_DESCRIBE_SECONDS,
        )
        description = Description.model_validate_json(output.stdout)
        if not (path := driver.with_name("suite_codes.json")).exists():
            return description
        codes = _SuiteCodes.model_validate_json(path.read_bytes())
        if codes.all == description.suite_code:
            return description.model_copy(update={"suite_codes": codes.suites})
        why = f"{path.name} is from another build"
    except subprocess.CalledProcessError as error:
        if error.returncode == -signal.SIGILL:
            raise WorkError(f"{driver.name} was built for another CPU: run `make build`") from None
        why = error.stderr.decode(errors="replace").strip() or f"status {error.returncode}"
    except (OSError, subprocess.TimeoutExpired) as error:
        why = str(error)
    except ValidationError:
        why = "it is from another version"
    raise WorkError(f"the driver {str(driver)!r} does not work ({why}): run `make clean build`")


def choose_level(description: Description, wanted: str | None) -> str:
    """The wanted instruction-set level, or else the host's highest."""
    if wanted is None:
        return description.levels[-1]
    _known("level", wanted, LEVELS)
    if wanted not in description.levels:
        raise UsageError(
            f"this CPU cannot run the level {wanted!r}: choose from {', '.join(description.levels)}"
        )
    return wanted


def build_facts(description: Description, target: Target) -> dict[str, str]:
    """The facts of a run's environment that come from the drivers."""
    facts = {
        "compiler": description.compiler,
        "compiler_flags": description.flags,
        "suite_code": description.suite_code,
        **{_CODE_OF + suite: code for suite, code in description.suite_codes.items()},
        "isa_level": target.level,
    }
    if sdk := installed_sdk():
        kind = "debug" if target.debug_enclave else "production"
        facts |= zip(_SDK_FACTS, (sdk.version, runtime_version() or "none", kind), strict=True)
    return facts


def _without_each_suite(facts: Mapping[str, str]) -> dict[str, str]:
    """Enough to tell two builds apart, since `suite_code` covers all. Older runs have no more."""
    return {name: value for name, value in facts.items() if not name.startswith(_CODE_OF)}
