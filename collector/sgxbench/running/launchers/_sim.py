from sgxbench._settings import InEnclave, Setting

SETTING = Setting(
    name="sim",
    label="sim (simulated)",
    summary="The SDK's simulation: a functional check, and no evidence about SGX.",
    colour="#cc79a7",
    order=50,
    launcher=InEnclave("simulation", data="inside"),
    simulates="sgx",
)
