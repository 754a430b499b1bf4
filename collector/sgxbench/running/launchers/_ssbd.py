from sgxbench._settings import AsProcess, NotGivenError, Setting

# From linux/prctl.h.
_GET, _SET, _STORE_BYPASS = 52, 53, 0
_ENABLE, _DISABLE, _FORCE_DISABLE = 2, 4, 8


def set_ssbd(on: bool) -> dict[str, str]:
    """As the native driver does. A refusal needs no handling: what is read back decides."""
    from ctypes import CDLL, c_ulong

    prctl = CDLL(None).prctl
    prctl(_SET, *map(c_ulong, (_STORE_BYPASS, _DISABLE if on else _ENABLE, 0, 0)))
    state = prctl(_GET, *map(c_ulong, (_STORE_BYPASS, 0, 0, 0)))
    if state < 0 or bool(state & (_DISABLE | _FORCE_DISABLE)) != on:
        raise NotGivenError(
            f"the kernel does not let a process {'disable' if on else 'enable'} speculative store "
            "bypass: it needs microcode with SSBD, and spec_store_bypass_disable=prctl"
        )
    return {"ssbd": "on" if on else "off"}


SETTING = Setting(
    name="ssbd",
    label="ssbd",
    summary="Outside any enclave, with speculative store bypass disabled.",
    colour="#e69f00",
    order=20,
    launcher=AsProcess(lambda: set_ssbd(on=True), driver_setting="ssbd"),
)
