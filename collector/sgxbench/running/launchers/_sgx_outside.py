from sgxbench._settings import InEnclave, Setting

SETTING = Setting(
    name="sgx-outside",
    label="sgx-outside",
    summary="Code in an enclave, and data outside it.",
    colour="#56b4e9",
    order=40,
    launcher=InEnclave("hardware", data="outside"),
    on_sgx=True,
)
