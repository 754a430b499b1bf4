"""The BIOS role, against mock BMCs. Ansible starts slowly, so each case is a host of one play."""

import json
import re
import runpy
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

PLAYBOOK = Path(__file__).parents[2] / "build/ops/bin/ansible-playbook"
mock = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("redfish_mock.py"))))
DELL, LENOVO, HPE = mock.MAKERS

pytestmark = [
    pytest.mark.skipif(not mock.CAPTURES.is_dir(), reason="needs ../shared/data/redfish"),
    pytest.mark.xdist_group("bios"),
]

WANTED = {
    DELL: "IntelSgx=On PrmrrSize=64G MemoryEncryption=SingleKey ProcTurboMode=Disabled "
    "LogicalProc=Disabled SgxFactoryReset=Off",
    LENOVO: "Processors_SWGuardExtensions=Enabled Processors_PRMRRSize=PRMRRSize_64G "
    "Processors_TotalMemoryEncryption=Enabled Processors_TurboMode=Disabled "
    "Processors_HyperThreading=Disabled Processors_SGXFactoryReset=Disabled",
    HPE: "SgxEnable=Enabled SgxPrmrrSize=64Gb Tme=Enabled ProcTurbo=Disabled "
    "ProcHyperthreading=Disabled SgxFactoryReset=Disabled",
}


def table(maker, *stages):
    return {"bios_extra_vendors": [{"manufacturer": maker, "stages": stages}]}


def pending(**settings):
    return lambda machine: machine.pending.update(settings)


# name: the model, the host's variables, what was done to the BMC, and the message.
REFUSED = {
    "another_server": (DELL, {"bios_host_ids": ["serial-2"]}, None, "another server"),
    "no_reboot": (DELL, {"lab_allow_reboot": False}, None, "needs 4 reboot.*lab_allow_reboot"),
    "reset_in_table": (HPE, table("HPE", {"SgxFactoryReset": "Enabled"}), None, "destroy the SGX"),
    "reset_pending": (
        LENOVO,
        {"bios_accept_pending": True},
        pending(Processors_SGXFactoryReset="Enabled"),
        "destroy the SGX keys, as Processors_SGXFactoryReset",
    ),
    "others_pending": (HPE, {}, pending(F11BootMenu="Disabled"), "pending .F11BootMenu"),
    "absent": (DELL, table("Dell", {"PrmrrSize": "64G"}), None, "does not show PrmrrSize"),
    "bad_value": (LENOVO, table("Lenovo", {"Processors_SNC": "No"}), None, "400.*not in the list"),
    "password": (DELL, {"bios_bmc_user": "nobody"}, None, "refused the login"),
    "untrusted": (DELL, {"bios_bmc_ca_file": ""}, None, "CERTIFICATE_VERIFY_FAILED"),
}


def fake_host(folder, flags="sgx sgx_lc", epc_gib=63.5):
    files = {"proc/cpuinfo": f"flags : fpu {flags}", "sys/devices/system/cpu/smt/active": 0}
    for socket in (0, 1):
        files[f"sys/devices/system/node/node{socket}/x86/sgx_total_bytes"] = int(epc_gib * 2**30)
        files[f"sys/devices/system/cpu/cpu{socket}/topology/physical_package_id"] = socket
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return str(folder)


def provision(environment, folder, hosts, *options):
    (folder / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    play = {"hosts": "all", "gather_facts": False, "roles": ["bios"]}
    (folder / "play.json").write_text(json.dumps([play]))
    done = subprocess.run(
        [PLAYBOOK, "-i", "hosts.json", "play.json", "-v", *options],
        cwd=folder,
        env=environment,
        timeout=600,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert mock.PASSWORD not in done.stdout
    return done.stdout


def recap(output, host):
    found = re.search(rf"^{host} +:.*changed=(\d+) +unreachable=0 +failed=(\d+)", output, re.M)
    assert found, output
    return {"changed": int(found[1]), "failed": int(found[2])}


def failure(output, host):
    found = re.search(rf"^fatal: \[{host}[] ].*", output, re.M)
    assert found, output
    return found[0]


@pytest.fixture(scope="module")
def lab(tmp_path_factory, ansible_environment):
    folder = tmp_path_factory.mktemp("bios")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bmc"
    request += " -addext subjectAltName=IP:127.0.0.1 -keyout key -out certificate"
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
    local = {
        "ansible_connection": "local",
        "ansible_python_interpreter": str(PLAYBOOK.with_name("python")),
        "bios_host_root": fake_host(folder / "good"),
    }
    machines, hosts, servers = {}, {}, []

    def add(name, model, variables):
        machines[name] = mock.Machine(model)
        servers.append(mock.serve(machines[name], folder / "certificate", folder / "key"))
        hosts[name] = {
            **local,
            "lab_allow_reboot": True,
            "bios_bmc_address": f"127.0.0.1:{servers[-1].server_port}",
            "bios_bmc_user": mock.USER,
            "bios_bmc_password": mock.PASSWORD,
            "bios_bmc_ca_file": str(folder / "certificate"),
            "bios_poll_seconds": 0.01,
            "bios_timeout_seconds": 60,
            **variables,
        }

    for model in mock.MAKERS:
        add(model, model, {"bios_host_ids": ["serial-1", "NA"]})
    for name, (model, variables, tamper, _) in REFUSED.items():
        add(name, model, variables)
        if tamper:
            tamper(machines[name])
    too_early = table("Lenovo", {"Processors_SWGuardExtensions": "Enabled"})
    add("hidden", LENOVO, {**too_early, "bios_timeout_seconds": 2})
    add("checked", DELL, {})
    checked = {"checked": hosts.pop("checked")}
    hosts["no_sgx"] = {**local, "bios_host_root": fake_host(folder / "off", flags="sgx_lc")}
    hosts["locked"] = {**local, "bios_host_root": fake_host(folder / "locked", flags="sgx")}
    hosts["small_epc"] = {**local, "bios_host_root": fake_host(folder / "small", epc_gib=31.8)}

    try:
        yield SimpleNamespace(
            machines=machines,
            first=provision(ansible_environment, folder, hosts),
            second=provision(
                ansible_environment, folder, {model: hosts[model] for model in mock.MAKERS}
            ),
            check=provision(ansible_environment, folder, checked, "--check"),
        )
    finally:
        for server in servers:
            server.shutdown()
            server.server_close()


@pytest.mark.parametrize(("model", "boots"), [(DELL, 4), (LENOVO, 4), (HPE, 3)])
def test_it_converges_and_a_second_run_changes_nothing(lab, model, boots):
    machine = lab.machines[model]
    wanted = dict(pair.split("=") for pair in WANTED[model].split())
    assert recap(lab.first, model) == {"changed": boots, "failed": 0}, lab.first
    assert recap(lab.second, model) == {"changed": 0, "failed": 0}
    assert {name: machine.values[name] for name in wanted} == wanted
    assert (machine.boots, len(machine.writes), machine.power) == (boots, boots, "On")


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_its_cause_and_changes_nothing(lab, name):
    assert re.search(REFUSED[name][-1], failure(lab.first, name))
    assert (lab.machines[name].boots, lab.machines[name].writes) == (0, [])


def test_a_hidden_attribute_that_the_bmc_accepts_does_not_pass_as_set(lab):
    assert lab.machines["hidden"].writes == [{"Processors_SWGuardExtensions": "Enabled"}]
    assert "has not taken Processors_SWGuardExtensions=Enabled" in failure(lab.first, "hidden")


def test_check_mode_gives_the_plan_and_writes_nothing(lab):
    assert recap(lab.check, "checked") == {"changed": 1, "failed": 0}
    assert "then IntelSgx=On; then PrmrrSize=64G" in " ".join(lab.check.split())
    assert (lab.machines["checked"].boots, lab.machines["checked"].writes) == (0, [])


def test_without_a_bmc_it_says_what_to_set(lab):
    assert "turn on memory encryption (TME); turn on SGX" in failure(lab.first, "no_sgx")
    assert "31.8 GiB of EPC. Set the PRMRR size to 64 GB" in failure(lab.first, "small_epc")
    assert "launch control is locked" in failure(lab.first, "locked")
