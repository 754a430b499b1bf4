"""`verify` on files."""

import json

import pytest
from click.testing import CliRunner

from sgxbench.attestation.quotes import RejectedError, verify_quote
from sgxbench.cli.main import main


@pytest.fixture
def sgxbench(tmp_path, monkeypatch):
    """In this process, which is quicker."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        done = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert done.exit_code == status, done.stderr
        return done

    return run


@pytest.fixture
def verify(sgxbench, tmp_path, real):
    def run(*more, quote=real.quote, collateral=real.collateral, status=0):
        (tmp_path / "q").write_bytes(quote)
        (tmp_path / "c").write_text(collateral, encoding="utf-8")
        return sgxbench("verify", "--quote", "q", "--collateral", "c", *more, status=status)

    return run


def test_a_real_quote_verifies_at_its_time(verify, real):
    saved = "\ufeff" + real.collateral.replace("\n", "\r\n")
    answer = json.loads(
        verify("--at", "2025-06-20T12:56:11+02:00", "--json", collateral=saved).stdout
    )
    assert answer["status"] == "ConfigurationAndSWHardeningNeeded"
    assert answer["advisories"] == ["INTEL-SA-00289", "INTEL-SA-00615"]
    assert "INTEL-SA-00615" in verify("--at", real.time.isoformat()).stdout


@pytest.mark.parametrize(
    ("at", "cause"), [("2025-08-01", "had expired"), ("2025-06-01", "not yet")]
)
def test_collateral_holds_only_in_its_time(verify, at, cause):
    done = verify("--at", f"{at}T00:00Z", "--json", status=1)
    assert cause in done.stderr
    assert json.loads(done.stdout)["status"] == "Rejected"


def test_no_flipped_bit_verifies(real):
    for place in [*range(0, len(real.quote), 5), len(real.quote) - 1]:
        quote = bytearray(real.quote)
        quote[place] ^= 1 << place % 8
        with pytest.raises(RejectedError):
            verify_quote(bytes(quote), real.collateral, real.time)


def test_altered_collateral_does_not_verify(real):
    flattered = real.collateral.replace("ConfigurationAndSWHardeningNeeded", "UpToDate")
    with pytest.raises(RejectedError, match=r"(?i)signature"):
        verify_quote(real.quote, flattered, real.time)


def test_cut_and_foreign_files_are_named(verify, real):
    for quote in (b"", real.quote[:1000], real.quote.hex().encode()):
        assert "no binary DCAP quote" in verify(quote=quote, status=1).stderr
    for collateral in ("", real.collateral[:500], "{}"):
        assert "bad --collateral 'c'" in verify(collateral=collateral, status=2).stderr
    assert "limit of 1 MiB" in verify(quote=bytes(2**20 + 1), status=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "give either"),
        ("--quote q", "give either"),
        ("--quote q --run 1", "give either"),
        ("--quote q --collateral c", "cannot read 'c'"),
        ("--run 1 --at noon", "'noon'"),
    ],
)
def test_bad_usage(sgxbench, words, message):
    assert message in sgxbench("verify", *words.split(), status=2).stderr
