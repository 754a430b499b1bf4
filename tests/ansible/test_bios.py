"""The BIOS role, against mock BMCs. Ansible starts slowly, so each case is a host of one play."""

import json
import re
import runpy
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from .. import needs

PLAYBOOK = Path(__file__).parents[2] / "build/ops/bin/ansible-playbook"
mock = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("redfish_mock.py"))))
DELL, LENOVO, HPE = mock.MAKERS

MADE_UP = mock.MADE_UP

pytestmark = pytest.mark.xdist_group("bios")

WANTED = {
    DELL: "IntelSgx=On PrmrrSize=64G MemoryEncryption=SingleKey ProcTurboMode=Disabled "
    "LogicalProc=Disabled SgxFactoryReset=Off ProcPwrPerf=OsDbpm UncoreFrequency=MaxUFS "
    "SgxAutoRegistrationAgent=Enabled SgxLeWr=Enabled",
    LENOVO: "Processors_SWGuardExtensions=Enabled Processors_PRMRRSize=PRMRRSize_64G "
    "Processors_TotalMemoryEncryption=Enabled Processors_TurboMode=Disabled "
    "Processors_HyperThreading=Disabled Processors_SGXFactoryReset=Disabled "
    "Processors_CPUPstateControl=Legacy Processors_UncoreFrequencyScaling=Disabled",
    HPE: "SgxEnable=Enabled SgxPrmrrSize=64Gb Tme=Enabled ProcTurbo=Disabled "
    "ProcHyperthreading=Disabled SgxFactoryReset=Disabled PowerRegulator=OsControl "
    "UncoreFreqScaling=Maximum SgxAutoMpRegistrationAgent=Enabled "
    "SgxLePublicKeyWriteEnable=Enabled SgxLaunchControlPolicy=Unlocked",
}
WANTED[MADE_UP] = WANTED[DELL]


def available(model):
    return model == MADE_UP or mock.CAPTURES.is_dir()


def need(model):
    if not available(model):
        pytest.skip("needs vendors' Redfish replies in ../shared/data/redfish")


def pairs(text):
    return dict(pair.split("=") for pair in text.split())


def table(maker, *stages):
    return {"bios_extra_vendors": [{"manufacturer": maker, "stages": stages}]}


def pending(**settings):
    return lambda machine: machine.pending.update(settings)


def having(text):
    return lambda machine: machine.values.update(pairs(text))


def replace(**fields):
    return lambda machine: vars(machine).update(fields)


def offer_unlocked(machine):
    machine.allowed["SgxLaunchControlPolicy"] = ["IntelLocked", "Unlocked"]


LEFT = {"bios_auto_registration": False, "bios_fixed_uncore": False, "bios_os_frequency": False}
UNTOUCHED = " SgxAutoRegistrationAgent=Disabled UncoreFrequency=DynamicUFS ProcPwrPerf=MaxPerf"
ALL_ELSE = having(f"{WANTED[DELL]} SysProfile=Custom {UNTOUCHED}")
NO_REBOOT = {"lab_allow_reboot": False}
OWN = {"bios_host_ids": ["serial-1", "NA"]}

# name: the model, the host's variables, what was done to the BMC, the reboots, and the values.
ACCEPTED = {
    MADE_UP: (MADE_UP, OWN, None, 3, WANTED[MADE_UP]),
    DELL: (DELL, OWN, None, 3, WANTED[DELL]),
    LENOVO: (LENOVO, OWN, None, 3, WANTED[LENOVO]),
    HPE: (HPE, OWN, offer_unlocked, 2, WANTED[HPE]),
}

# name: the model, the host's variables, and what was done to the BMC. The check passes these.
PASSED = {
    "ready": (MADE_UP, {}, None),
    "left_alone": (MADE_UP, LEFT | NO_REBOOT, ALL_ELSE),
    "unlisted": (
        HPE,
        NO_REBOOT,
        having(f"{WANTED[HPE]} WorkloadProfile=Custom SgxLaunchControlPolicy=IntelLocked"),
    ),
}

# name: the model, the host's variables, what was done to the BMC, and the message.
REFUSED = {
    "another_server": (MADE_UP, {"bios_host_ids": ["serial-2"]}, None, "another server"),
    "another_vendor": (MADE_UP, {}, replace(maker="Acme"), "no manufacturer 'Acme'"),
    "no_reboot": (MADE_UP, NO_REBOOT, None, "needs 3 reboot.*lab_allow_reboot"),
    "two_chains": (MADE_UP, NO_REBOOT, ALL_ELSE, "needs 1 reboot.*Registration.*PwrPerf.*Uncore"),
    "no_shutdown": (MADE_UP, {}, replace(resets=["On", "ForceOff"]), "cannot shut the host down"),
    "reset_in_table": (MADE_UP, table("Dell", {"SgxFactoryReset": "On"}), None, "destroy the SGX"),
    "reset_pending": (
        LENOVO,
        {"bios_accept_pending": True},
        pending(Processors_SGXFactoryReset="Enabled"),
        "destroy the SGX keys, as Processors_SGXFactoryReset",
    ),
    "others_pending": (HPE, {}, pending(F11BootMenu="Disabled"), "pending .F11BootMenu"),
    "absent": (MADE_UP, table("Dell", {"PrmrrSize": "64G"}), None, "does not show PrmrrSize"),
    "misspelt": (
        MADE_UP,
        table("Dell", {"SysProfile": "Custom"}, {"Turbo": "Disabled"}),
        None,
        "does not show Turbo",
    ),
    "read_only": (MADE_UP, table("Dell", {"IntelSgx": "On"}), None, "IntelSgx is read-only"),
    "too_large": (DELL, {"bios_epc_gib": 128}, None, "PrmrrSize cannot be 128G, only 2G, .* 64G"),
    "password": (MADE_UP, {"bios_bmc_user": "nobody"}, None, "refused the login"),
    "untrusted": (MADE_UP, {"bios_bmc_ca_file": ""}, None, "CERTIFICATE_VERIFY_FAILED"),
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


def provision(environment, folder, hosts, *options, role="bios", tasks="main"):
    (folder / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    task = {"import_role": {"name": role, "tasks_from": tasks}}
    play = {"hosts": "all", "gather_facts": False, "tasks": [task]}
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
    needs.need("openssl")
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

    def add(name, model, variables, tamper=None):
        if not available(model):
            return
        machines[name] = mock.Machine(model)
        if tamper:
            tamper(machines[name])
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

    for name, (model, variables, tamper, *_) in (ACCEPTED | PASSED | REFUSED).items():
        add(name, model, variables, tamper)
    too_early = table("Lenovo", {"Processors_SWGuardExtensions": "Enabled"})
    add("hidden", LENOVO, {**too_early, "bios_timeout_seconds": 2})
    add("no_registry", MADE_UP, table("Dell", {"LogicalProc": "No"}), replace(registry_file=None))
    add("checked", MADE_UP, NO_REBOOT)
    hosts["no_sgx"] = {**local, "bios_host_root": fake_host(folder / "off", flags="sgx_lc")}
    hosts["locked"] = {**local, "bios_host_root": fake_host(folder / "locked", flags="sgx")}
    hosts["small_epc"] = {**local, "bios_host_root": fake_host(folder / "small", epc_gib=31.8)}

    def run(names, *options, **which):
        chosen = {name: hosts[name] for name in names if name in hosts}
        return provision(ansible_environment, folder, chosen, *options, **which)

    try:
        yield SimpleNamespace(
            machines=machines,
            before=run([*REFUSED, *PASSED, "no_sgx", "locked"], tasks="check"),
            first=run([*ACCEPTED, "hidden", "no_registry", "small_epc"]),
            second=run([*mock.MAKERS, "checked"], "--check"),
        )
    finally:
        for server in servers:
            server.shutdown()
            server.server_close()


@pytest.mark.parametrize("name", ACCEPTED)
def test_it_converges_in_the_fewest_reboots(lab, name):
    model, _, _, boots, wanted = ACCEPTED[name]
    need(model)
    machine = lab.machines[name]
    assert recap(lab.first, name) == {"changed": boots, "failed": 0}, lab.first
    assert {each: machine.values[each] for each in pairs(wanted)} == pairs(wanted)
    assert (machine.boots, len(machine.writes), machine.power) == (boots, boots, "On")


@pytest.mark.parametrize("model", mock.MAKERS)
def test_a_second_run_has_nothing_to_change(lab, model):
    need(model)
    assert recap(lab.second, model) == {"changed": 0, "failed": 0}


@pytest.mark.parametrize("name", REFUSED)
def test_the_check_names_what_would_stop_the_role_and_changes_nothing(lab, name):
    need(REFUSED[name][0])
    assert re.search(REFUSED[name][-1], failure(lab.before, name))
    assert (lab.machines[name].boots, lab.machines[name].writes) == (0, [])


@pytest.mark.parametrize("name", PASSED)
def test_the_check_passes_a_server_untouched(lab, name):
    need(PASSED[name][0])
    assert recap(lab.before, name) == {"changed": 0, "failed": 0}
    assert (lab.machines[name].boots, lab.machines[name].writes) == (0, [])


def test_it_says_that_intel_is_contacted(lab):
    assert "contact Intel: see bios_auto_registration" in " ".join(lab.before.split())


def test_without_a_registry_the_bmc_judges_the_value(lab):
    assert "not checked beforehand" in " ".join(lab.first.split())
    assert re.search("400.*not in the list", failure(lab.first, "no_registry"))


@pytest.mark.parametrize(
    ("terms", "result"),
    [
        ("1 0", True),
        ("1 0:AND", False),
        ("1:AND 0", False),
        ("1 1:OR 0:AND", False),
        ("0:AND 0:OR 1", True),
    ],
)
def test_the_mock_joins_terms_from_left_to_right(terms, result):
    keys = "MapFromValue", "MapTerms"
    test = {"MapFromAttribute": "A", "MapFromCondition": "EQU"}
    parsed = [test | dict(zip(keys, term.split(":"), strict=False)) for term in terms.split()]
    assert mock.holds(parsed, {"A": "1"}) is result


def test_a_hidden_attribute_that_the_bmc_accepts_does_not_pass_as_set(lab):
    need(LENOVO)
    assert lab.machines["hidden"].writes == [{"Processors_SWGuardExtensions": "Enabled"}]
    assert "has not taken Processors_SWGuardExtensions=Enabled" in failure(lab.first, "hidden")


def test_check_mode_gives_the_plan_and_writes_nothing(lab):
    assert recap(lab.second, "checked") == {"changed": 1, "failed": 0}
    assert re.search("then IntelSgx=On, .*; then PrmrrSize=64G", " ".join(lab.second.split()))
    assert (lab.machines["checked"].boots, lab.machines["checked"].writes) == (0, [])


def test_check_mode_excuses_a_missing_governor_only_until_the_bios_is_set(
    ansible_environment, tmp_path
):
    report = {"set": {}, "unavailable": {"governor": "the BIOS has it"}}
    host = {
        "ansible_connection": "local",
        "ansible_python_interpreter": str(PLAYBOOK.with_name("python")),
        "quiet_cpu_applied": {"stdout": json.dumps(report)},
    }
    hosts = {name: host | {"bios_stage": {"changed": name == "new"}} for name in ("new", "set")}
    options = "--check", "--start-at-task", "Refuse bare metal whose firmware *"
    facts = "-e", json.dumps({"ansible_facts": {"virtualization_role": "host"}})
    output = provision(
        ansible_environment, tmp_path, hosts, *options, *facts, role="quiet_cpu", tasks="present"
    )
    assert "cannot set the governor" in failure(output, "set")
    assert recap(output, "new")["failed"] == 0


def test_without_a_bmc_it_says_what_to_set(lab):
    assert "turn on memory encryption (TME); turn on SGX" in failure(lab.before, "no_sgx")
    assert "31.8 GiB of EPC. Set the PRMRR size to 64 GB" in failure(lab.first, "small_epc")
    assert "launch control is locked" in failure(lab.before, "locked")
