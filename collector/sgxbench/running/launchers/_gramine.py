from sgxbench._settings import ByScript, Setting

SETTING = Setting(
    name="gramine",
    label="gramine",
    summary="An unchanged program in an enclave, under Gramine.",
    colour="#d55e00",
    order=60,
    launcher=ByScript("gramine-sgx", package="gramine", proof="gramine"),
    on_sgx=True,
)
