from sgxbench._settings import InEnclave, Setting

SETTING = Setting(
    name="sgx",
    label="sgx",
    summary="Code and data in an enclave.",
    colour="#009e73",
    order=30,
    launcher=InEnclave("hardware", data="inside"),
    on_sgx=True,
)
