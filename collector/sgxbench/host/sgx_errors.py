"""What users of SGX run into, each with its cause and its fix. docs/lab/hosts.md lists them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sgxbench.errors import unknown

STUB_RUNTIME_SAYS = "Please use the correct uRTS library"


@dataclass(frozen=True)
class Symptom:
    name: str
    seen: str
    cause: str
    fix: str
    pattern: str | None = None
    """Finds the symptom in a program's message. None if no message shows it."""

    @property
    def advice(self) -> str:
        return f"{self.cause}: {self.fix}"


def _error(code: str, name: str, cause: str, fix: str) -> Symptom:
    return Symptom(code, f"{name} ({code})", cause, fix, rf"\b({name}|{code})\b")


JOIN_SGX = "run `sudo usermod -aG sgx $USER` and log in again"
JOIN_SGX_PRV = "run `sudo usermod -aG sgx_prv $USER` and log in again"
PASS_DEVICE = "start the container with `--device /dev/sgx_enclave`"

NOEXEC = Symptom(
    "noexec",
    "EPERM from mmap",
    "/dev is mounted noexec, so an enclave's code cannot be mapped",
    "run `sudo mount -o remount,exec /dev`",
    r"mmap.{0,80}(EPERM|not permitted|\berr(no|or) = 1\b)|EPERM.{0,80}mmap",
)
NO_RUNTIME = Symptom(
    "runtime",
    "libsgx_urts.so.2: cannot open shared object file",
    "Intel's runtime library, which the SDK does not include, is not installed",
    "install the package libsgx-urts from Intel's SGX repository",
    r"libsgx_urts\.so[.\d]*: cannot open",
)
STUB_RUNTIME = Symptom(
    "stub",
    STUB_RUNTIME_SAYS,
    "the SDK's stub of libsgx_urts is loaded in place of the real library",
    "take the SDK's lib64 out of LD_LIBRARY_PATH and ld.so.conf, and install libsgx-urts",
    STUB_RUNTIME_SAYS,
)
NO_AESMD = Symptom(
    "aesmd",
    "No quote in a container",
    "the socket of aesmd, which makes quotes, is not there",
    "start the service aesmd on the host, and give a container `-v /var/run/aesmd:/var/run/aesmd`",
    r"aesm\.socket|\bSGX_ERROR_SERVICE_UNAVAILABLE\b|\b0x4001\b",
)

SYMPTOMS = (
    Symptom(
        "device",
        "Cannot open /dev/sgx_enclave",
        "the user is not in the group sgx, or the device was not passed to the container",
        f"{JOIN_SGX}, or {PASS_DEVICE}",
        r"open.{0,20}(/dev/sgx[_/]enclave|SGX device)|/dev/sgx[_/]enclave.{0,20}denied",
    ),
    _error(
        "0x2006",
        "SGX_ERROR_NO_DEVICE",
        "SGX is off in the BIOS, there is no driver, or its device cannot be opened",
        "turn SGX on and boot Linux 5.11 or later; `sgxbench doctor` tells which it is",
    ),
    NOEXEC,
    _error(
        "0x4004",
        "SGX_ERROR_SERVICE_INVALID_PRIVILEGE",
        "the user is not in the group sgx_prv, which may open /dev/sgx_provision",
        JOIN_SGX_PRV,
    ),
    _error(
        "0x1003",
        "SGX_ERROR_OUT_OF_TCS",
        "more threads entered the enclave than it has thread control structures (TCS)",
        "use fewer threads, and report it, since sgxbench sets TCSNum from the case",
    ),
    _error(
        "0x2009",
        "SGX_ERROR_INVALID_METADATA",
        "the enclave needs EDMM and the host has none, or the runtime is older than the SDK",
        "use a CPU with SGX2, Linux 6.0 or later, and a libsgx-urts as new as the SDK",
    ),
    Symptom(
        "cliff",
        "Throughput falls off a cliff",
        "the data outgrew the EPC, so the kernel pages it",
        "use less data, stop other enclaves, or raise the PRMRR size in the BIOS",
    ),
    NO_AESMD,
    _error(
        "0xe001",
        "SGX_QL_ERROR_UNEXPECTED",
        "perhaps no PCCS is named, and the quote provider's own cache is empty",
        "name one in /etc/sgx_default_qcnl.conf, or provision with sgx_runtime_pccs_url",
    ),
    _error(
        "0xe019",
        "SGX_QL_NETWORK_ERROR",
        "the certificate cache (PCCS) is unreachable",
        "start it, or correct its address in /etc/sgx_default_qcnl.conf",
    ),
    _error(
        "0xe011",
        "SGX_QL_NO_PLATFORM_CERT_DATA",
        "the platform is not registered with Intel",
        "register it with the package sgx-ra-service or sgx-pck-id-retrieval-tool",
    ),
    _error(
        "0xe047",
        "SGX_QL_PLATFORM_UNKNOWN",
        "the PCCS has no certificate for this platform",
        "add the platform to it with the package sgx-pck-id-retrieval-tool",
    ),
    _error(
        "0xe065",
        "SGX_QL_ROOT_CA_UNTRUSTED",
        "the host does not trust the PCCS's TLS certificate",
        "add its issuer to the host's trusted certificates",
    ),
    _error(
        "0xe035",
        "SGX_QL_ERROR_INVALID_PRIVILEGE",
        "the user may not open /dev/sgx_provision, which a quote needs",
        f"{JOIN_SGX_PRV}, or set SGX_AESM_ADDR=1 to quote through aesmd",
    ),
    _error("0xe040", "SGX_QL_SERVICE_UNAVAILABLE", "aesmd does not answer", NO_AESMD.fix),
    Symptom(
        "dcap",
        "libsgx_dcap_ql.so.1: cannot open shared object file",
        "Intel's DCAP libraries are not installed",
        "install the packages libsgx-dcap-ql and libsgx-dcap-default-qpl",
        r"(libsgx_dcap_ql|libdcap_quoteprov)\.so[.\d]*: cannot open",
    ),
    NO_RUNTIME,
    STUB_RUNTIME,
    # The runtime has no code of its own for EPERM, and its stub returns this one too.
    _error(
        "0x0001",
        "SGX_ERROR_UNEXPECTED",
        "when an enclave is created, /dev may be mounted noexec, or the runtime is the SDK's stub",
        "run `sgxbench doctor`, which checks both",
    ),
)


def symptoms_in(message: str) -> list[Symptom]:
    return [s for s in SYMPTOMS if s.pattern and re.search(s.pattern, message, re.IGNORECASE)]


def with_advice(message: str) -> str:
    """The message, followed by the cause and the fix of any known symptom in it."""
    advice = [symptom.advice for symptom in symptoms_in(message)]
    return "; ".join([message, *(each for each in advice if each not in message)])


def explain(question: str) -> list[Symptom]:
    """The symptoms meant by a name, a code, some words of a symptom, or a pasted message."""
    asked = " ".join(question.lower().split())
    if asked in ("", "all"):
        return list(SYMPTOMS)
    found = (
        [s for s in SYMPTOMS if s.name in (asked, f"0x{asked}")]
        or symptoms_in(asked)
        or [s for s in SYMPTOMS if re.search(rf"\b{re.escape(asked)}\b", s.seen.lower())]
    )
    if not found:
        raise unknown("symptom", question, (symptom.name for symptom in SYMPTOMS))
    return found
