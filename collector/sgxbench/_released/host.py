"""Single entries of the tables in `host/advice/`, under the names that they had in Python."""

from sgxbench.host.sgx_errors import _NAMED
from sgxbench.host.warnings import _RULES

FORCED_SSBD = frozenset(_RULES["forced_ssbd"]["when"]["store_bypass"])
JOIN_SGX, PASS_DEVICE = _NAMED["device"].fix.split(", or ")
JOIN_SGX_PRV = _NAMED["0x4004"].fix
NOEXEC = _NAMED["noexec"]
NO_AESMD = _NAMED["aesmd"]
NO_RUNTIME = _NAMED["runtime"]
STUB_RUNTIME = _NAMED["stub"]
STUB_RUNTIME_SAYS = STUB_RUNTIME.seen
