"""Every page, served and written, of a run that measured in `sgx` and has a quote."""

import html
import re
import shlex
from dataclasses import replace
from datetime import timedelta
from urllib.parse import urljoin
from uuid import UUID

import pytest
from click.testing import CliRunner

from sgxbench.attestation.digest import run_digest
from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Evidence, RunResults, Samples, Series
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app
from sgxbench_dashboard.export._static_site import write_report

CATALOGUE = load_catalogue()


@pytest.fixture
def db(tmp_path, results, real, any_signature):
    """A made-up run of the paper's Figure 6 with a quote, and five shorter ones with none."""
    run = replace(results.run, environment={**results.run.environment, "sgx": "yes"})
    samples, evidence = [], []
    for point in CATALOGUE.experiments["rho-phases"].points["claims"]:
        for setting, speed in (("plain", 1e8), ("sgx", 4.6e7)):
            case = Case("rho-phases", point.benchmark, point.params, setting)
            evidence.append(Evidence(case, 1, results.evidence[0].proofs))
            for metric, unit, better, value in (
                ("throughput", "rows/s", "higher", speed),
                ("join", "s", "lower", 1e7 / speed),
            ):
                series = Series("lab", "measured", case, metric, unit, better)
                samples.append(Samples(series, {n: value * (1 + n / 100) for n in range(5)}))
    whole = RunResults(run, tuple(samples), (), tuple(evidence))
    quote = real.quote[:368] + run_digest(whole) + real.quote[432:]
    shorter = tuple(replace(each, values={0: each.values[0]}) for each in samples)
    with Store.open(tmp_path / "results.db", create=True) as store:
        store.add(replace(whole, attestation=replace(real, quote=quote)))
        for hour in range(1, 6):
            later = replace(run, uuid=str(UUID(int=hour)), time=run.time + timedelta(hours=hour))
            store.add(RunResults(later, shorter))
    return tmp_path / "results.db"


@pytest.fixture(params=["served", "written"])
def pages(request, db, monkeypatch):
    """By address, all that can be reached from the first page, which comes first."""
    monkeypatch.chdir(db.parent)
    app = create_app(db, CATALOGUE)
    if request.param == "written":
        write_report(app, db.parent / "report")

    def get(address):
        if request.param == "written":
            return (db.parent / f"report{address}").read_text()
        with app.test_client().get(address) as answer:
            assert answer.status_code == 200, address
            return answer.text

    found, due = {}, ["/index.html" if request.param == "written" else "/"]
    for address in due:
        found[address] = get(address)
        own = {
            urljoin(address, each)
            for each in re.findall(r'<a [^>]*href="([^"#?]+)["#]', found[address])
        }
        due += sorted(own - {*due})
    return found


def test_a_verdict_from_an_enclave_leads_to_its_quotes_status_and_no_page_has_the_quote(
    pages, real, results
):
    def follow(address, pattern):
        return urljoin(address, re.search(f'href="([^"]*{pattern}[^"]*)"', pages[address])[1])

    first = next(iter(pages))
    assert "are from inside an SGX enclave" in pages[first]
    samples = follow(first, r"/claims/rho-naive\.html")
    assert "these samples give <strong>0.460</strong>" in pages[samples]
    run = follow(samples, f"runs/{results.run.uuid}/")
    assert "<strong>ConfigurationAndSWHardeningNeeded</strong>" in pages[run]
    assert "33d8736db756ed49" in pages[follow(run, r"evidence\.html")]
    assert pages[follow(run, r"samples\.csv")].count(",sgx,") == 20
    assert sum("TCB status" in page for page in pages.values()) == 1

    line = html.unescape(re.search(r"<code>(sgxbench verify .*?)</code>", pages[run])[1])
    assert CliRunner().invoke(main, shlex.split(line)[1:]).exit_code == 0
    secret = real.quote[1100:1200]
    assert not any(secret.hex() in page or secret in page.encode() for page in pages.values())
