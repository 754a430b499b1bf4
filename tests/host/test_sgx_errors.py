"""`doctor --explain`, and the advice in a failed case's reason."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from sgxbench.cli._checking import doctor
from sgxbench.errors import UsageError
from sgxbench.host.sgx_errors import _KNOWN, SYMPTOMS, explain, symptoms_in, with_advice
from sgxbench.small_files import _read_toml

REPORTED = _read_toml(Path(__file__).with_name("reported_errors.toml"))["first"]


def names(asked):
    return [symptom.name for symptom in explain(asked)]


@pytest.mark.parametrize(("message", "name"), REPORTED.items())
def test_a_reported_message_gets_the_right_advice_first(message, name):
    assert names(message)[0] == names(message.upper())[0] == name
    advised = with_advice(message)
    assert advised.startswith(f"{message}; {explain(name)[0].advice}")
    assert with_advice(advised) == advised


@pytest.mark.parametrize(
    ("message", "fix"),
    [
        ("cannot create the enclave: SGX_ERROR_NO_DEVICE (0x2006)", "BIOS"),
        ("cannot create the enclave: SGX_ERROR_UNEXPECTED (0x0001)", "noexec"),
        ("thread 3 did not run in the enclave: SGX_ERROR_OUT_OF_TCS (0x1003)", "fewer threads"),
        ("Error in sgx_qe_get_target_info. 0xe019", "PCCS"),
        ("mmap failed: Operation not permitted", "remount,exec"),
        ("Failed to open Intel SGX device.", "-aG sgx "),
        ("Please use the correct uRTS library from PSW package.", "LD_LIBRARY_PATH"),
        ("status 127: libsgx_urts.so.2: cannot open shared object file", "package libsgx-urts"),
    ],
)
def test_a_known_symptom_gets_its_advice_once(message, fix):
    advised = with_advice(message)
    assert fix in advised.removeprefix(f"{message}; ")
    assert advised.startswith(message)
    assert with_advice(advised) == advised


@pytest.mark.parametrize(
    "message",
    [
        "the answer was 0x20061, not 0x1",
        "mmap: out of memory",
        "the enclave's driver ended with status 1",
        "the enclave counted 8198 rows, not 2006",
        "the enclave failed: 8192 bytes are too few",
        "sgx run failed 2006-01-02",
        "enclave base: 0x0000000000002006, size 0x2001, flags 0x0004, 0x2000 free",
        "MySQL error 2006",
        "error 44",
        "aesm_service[44]: curl error 7",
        "aesmd: no answer (os error 2)",
        "enclave of commit 3e019ab, SDK 2.2006",
    ],
)
def test_other_messages_are_left_alone(message):
    assert with_advice(message) == message
    with pytest.raises(UsageError):
        explain(message)


@pytest.mark.parametrize(
    ("name", "ways"),
    [
        ("0x2006", [" 0X2006", "0x00002006", "2006", "8198", "error 8198", "sgx_error_no_device"]),
        ("0x2006", ["sgx_create_enclave returned 8198", "enclave: error code is 2006."]),
        ("0xe019", ["e019", "E019", "57369", "0x0000e019", "no quote: e019"]),
        ("0x0001", ["0001", "0x1", "sgx_create_enclave failed: 0x1"]),
        ("aesm-44", ["AESM 44", "aesmd: error 44", "error 44 from aesmd"]),
        ("cliff", ["Cliff", "falls off"]),
    ],
)
def test_an_error_is_explained_however_it_is_typed(name, ways):
    assert {way: names(way) for way in ways} == {way: [name] for way in ways}


def test_every_code_is_found_by_name_and_in_both_bases():
    for known in _KNOWN.values():
        if known.error:
            assert symptoms_in(f"failed: {known.error.upper()}.") == [known.symptom]
        if known.code and known.code.startswith("0x") and (number := int(known.code, 16)) > 0xFF:
            for written in (f"{number:#010x}", f"{number:x}", number):
                found = symptoms_in(f"SGX error {written}")
                assert {_KNOWN[each.name].code for each in found} == {known.code}


def test_a_number_of_two_tables_gives_both_unless_it_is_named():
    assert names("0xf001") == ["0xf001", "sgx_pce_unexpected"]
    assert names("got SGX_PCE_UNEXPECTED, 0xf001") == ["sgx_pce_unexpected"]


def test_a_missing_device_gets_other_advice_than_a_forbidden_one():
    missing = with_advice("Cannot open /dev/sgx_enclave: No such file or directory")
    forbidden = with_advice("Cannot open /dev/sgx_enclave: Permission denied")
    assert ("BIOS" in missing, "usermod" in missing) == (True, False)
    assert ("BIOS" in forbidden, "usermod" in forbidden) == (False, True)


def test_the_specific_comes_before_the_vague():
    assert names("SGX_ERROR_UNEXPECTED\nmmap failed: EPERM") == ["noexec", "0x0001"]


@pytest.mark.parametrize("setting", ["gramine", "plain"])
def test_a_script_that_fails_under_gramine_gets_advice(setting):
    script = (
        "from sgxbench.running.script import NoResultError, serve\n"
        "def fail(_): raise NoResultError('failed', 'Cannot communicate with AESM service')\n"
        "serve(fail, fail)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, setting], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as driver:
        driver.stdin.write(b"run\tcalls/nginx\n")
        driver.stdin.flush()
        _, reply = (json.loads(driver.stdout.readline()) for _ in range(2))
    assert ("restart aesmd" in reply["reason"]) == (setting == "gramine")


def test_released_names_keep_working():
    released = "device noexec cliff aesmd dcap runtime stub 0x0001 0x1003 0x2006 0x2009 0x4004"
    for name in f"{released} 0xe001 0xe011 0xe019 0xe035 0xe040 0xe047 0xe065".split():
        assert names(name) == [name]


@pytest.mark.parametrize("asked", ["0x7777", "44", "(", "word " * 5000], ids=lambda text: text[:6])
def test_an_unknown_symptom_says_what_to_do(asked):
    with pytest.raises(UsageError, match=r"^unknown symptom .{3,90}: paste .*0x2006"):
        explain(asked)


def test_a_misspelt_name_gets_a_guess():
    with pytest.raises(UsageError, match="did you mean 'sgx_error_out_of_epc'"):
        explain("SGX_EROR_OUT_OF_EPC")


def test_every_symptom_is_explained_and_shared_advice_is_printed_once():
    text = CliRunner().invoke(doctor, ["--explain"]).stdout
    rows = json.loads(CliRunner().invoke(doctor, ["--explain", "--json"]).stdout)
    for symptom, row in zip(SYMPTOMS, rows, strict=True):
        assert explain(symptom.seen) == [symptom]
        assert not symptom.pattern or symptom in symptoms_in(symptom.seen) or row["name"] == "aesmd"
        assert set(_KNOWN[symptom.name].entry.get("unless", ())) <= set(_KNOWN)
        assert row["fix"] == symptom.fix
        assert f"{symptom.seen}\n" in text
        assert text.count(f"  cause  {symptom.cause}\n") == 1


def test_the_manuals_example_is_what_the_command_prints():
    asked = "error: AESM service returned error 44"
    printed = CliRunner().invoke(doctor, ["--explain", asked]).stdout
    manual = (Path(__file__).parents[2] / "docs/lab/hosts.md").read_text()
    assert f'--explain "{asked}"\n{printed}```' in manual
