from sgxbench._settings import AsProcess, Setting
from sgxbench.running.launchers._ssbd import set_ssbd

SETTING = Setting(
    name="plain",
    label="plain",
    summary="Outside any enclave.",
    colour="#0072b2",
    order=10,
    launcher=AsProcess(lambda: set_ssbd(on=False)),
    control=None,
)
