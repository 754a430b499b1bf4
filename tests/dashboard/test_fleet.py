import pytest
from playwright.sync_api import expect

from sgxbench.definitions import load_catalogue
from sgxbench.services import _curating
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app
from sgxbench_dashboard.export._static_site import write_report

from ..microcode.made_up import CLIENT, ICE, SPR, SPR_7, command, listed, nights, repository

CATALOGUE = load_catalogue()
TOKEN = "a long enough token"
MARKUP = "<b>R&D</b>"


@pytest.fixture(scope="module")
def intel(tmp_path_factory):
    return repository(tmp_path_factory.mktemp("intel"))


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    db = tmp_path_factory.mktemp("fleet") / "results.db"
    old, new = ("0xd000410", 5, 1), ("0xd000421", 5, 0.8)
    nights(db, "canary", [old, new], cpu_signature=ICE)
    nights(db, MARKUP, [old], ago=20, cpu_signature=ICE)
    nights(db, "imported", [old], source="imported")
    nights(db, "bios", [("0xd000400", 1, 1)], cpu_signature=ICE)
    nights(db, "max", [("0x2c000401", 1, 1)], cpu_signature=SPR)
    nights(db, "stepping", [("0x2b000650", 1, 1)], cpu_signature=SPR_7)
    nights(db, "ahead", [("0xd000999", 1, 1)], cpu_signature=ICE)
    nights(db, "guest", [("0x1", 1, 1)], cpu_signature=ICE, cpu_platform="0x1")
    nights(db, "amd", [("0xa0011d1", 1, 1)], cpu_signature="19-01-01")
    nights(db, "swept", [("0xd000421", 1, 1)], tag="sweep", cpu_signature=ICE)
    nights(db, "gone", [old], ago=900, cpu_signature=ICE)
    with Store.open(db) as store:
        _curating.retire(store, "gone")
    return db


@pytest.fixture(scope="module")
def hosts(db):
    return {each["host"]: each for each in listed(db)["hosts"]}


@pytest.mark.parametrize(
    ("name", "state", "newer", "doubt"),
    [
        ("canary", "current", [], None),
        (MARKUP, "behind", ["0xd000421"], None),
        ("imported", "behind", ["0xd000421"], None),
        ("bios", "behind", ["0xd000404", "0xd000410", "0xd000421"], None),
        ("max", "behind", ["0x2c000410"], "known only up to 20251111"),
        ("stepping", "unknown", [], "known only up to 20251111"),
        ("ahead", "unknown", [], "above that of 20260210"),
        ("guest", "unknown", [], "placeholder"),
        ("amd", "unknown", [], "no release is known for its CPU, 19-01-01"),
        ("swept", "unknown", [], "it has no night"),
    ],
)
def test_a_host_is_current_only_if_that_is_known(hosts, name, state, newer, doubt):
    host = hosts[name]
    assert (host["state"], [each["revision"] for each in host["newer"]]) == (state, newer)
    assert doubt in host["doubt"] if doubt else host["doubt"] is None
    assert host["behind"] == (None if state == "unknown" else len(newer))
    assert (host["advisories"] is None) == (state == "unknown")


def test_a_verdict_is_lent_to_the_same_cpu_source_and_baseline_alone(hosts):
    trial = hosts[MARKUP]["newer"][0]["trial"]
    assert (trial["verdict"], trial["host"], trial["source"]) == ("unsafe", "canary", "synthetic")
    assert hosts[MARKUP]["advisories"] == ["INTEL-SA-01396"]
    assert not any(each["trial"] for name in ("imported", "bios") for each in hosts[name]["newer"])


def test_one_night_hides_no_harm_and_smoke_runs_are_named(tmp_path):
    db, old, new = tmp_path / "a.db", ("0xd000410", 5, 1), "0xd000421"
    nights(db, "canary", [old, (new, 5, 0.8)], profile="smoke", cpu_signature=ICE)
    nights(db, "tried", [old, (new, 1, 1), old], cpu_signature=ICE)
    trial = listed(db)["hosts"][1]["newer"][0]["trial"]
    assert (trial["verdict"], trial["host"]) == ("unsafe", "canary")
    assert "smoke runs" in trial["caveats"]


@pytest.mark.parametrize(("ago", "stopped"), [(0, False), (20, True)])
def test_a_host_stands_where_its_own_nights_left_its_imported_history(tmp_path, ago, stopped):
    db = tmp_path / "a.db"
    nights(db, "lab", [("0xd000404", 5, 1)], source="imported", ago=90)
    nights(db, "lab", [("0xd000421", 5, 1)], source="measured", ago=ago)
    (host,) = listed(db)["hosts"]
    assert (host["source"], host["state"], host["stopped"]) == ("measured", "current", stopped)
    overview = create_app(db, CATALOGUE).test_client().get("/").text
    assert ("1 host stopped reporting" in overview) == stopped
    assert overview.count("its earlier history") == 1


def test_the_command_and_the_api_agree(db, hosts):
    api = create_app(db, CATALOGUE).test_client()
    assert api.get("/api/v1/fleet").json == {"known_until": "20260210", "hosts": [*hosts.values()]}
    assert api.get("/api/v1/releases").json["items"] == listed(db)["releases"]
    assert [(n, h["stopped"]) for n, h in hosts.items() if h["retired"]] == [("gone", False)]
    said = command("releases", "--db", db).stdout
    assert "unsafe on canary (synthetic) at 1%" in said
    assert (said.count("gone"), "Retired: gone" in said) == (1, True)


def test_the_platform_tells_apart_what_the_revision_cannot(intel, tmp_path):
    db = tmp_path / "results.db"
    for name, platform in ("atom", "0x40"), ("core", "0x80"), ("either", "unknown"):
        nights(db, name, [("0x4", 1, 1)], cpu_signature=CLIENT, cpu_platform=platform)
    found = listed(db, "--update", intel)["hosts"]
    assert [[r["revision"] for r in each["newer"]] for each in found] == [["0x5"], ["0x430"], []]
    assert found[2]["state"] == "unknown"


@pytest.mark.parametrize("way", ["push", "url", "its own store"])
def test_a_running_dashboard_learns(intel, tmp_path, on_loopback, monkeypatch, way):
    central, own = tmp_path / "central.db", tmp_path / "own.db"
    nights(central, "ice", [("0xd000421", 8, 1), ("0xd000500", 8, 0.8)], cpu_signature=ICE)
    app = create_app(central, CATALOGUE, token=TOKEN)
    web, url = app.test_client(), on_loopback(app)
    assert "20300101" not in web.get("/microcode/").text
    assert web.get("/microcode/releases/20300101/").status_code == 404
    listed(central if way == "its own store" else own, "--update", intel)
    if way == "url":
        assert "SGXBENCH_TOKEN" in command("releases", "--url", url, "--db", own, status=2).stderr
    monkeypatch.setenv("SGXBENCH_TOKEN", TOKEN)
    if way == "url":
        assert listed(own, "--url", url)["hosts"][0]["behind"] == 1
    elif way == "push":
        command("push", url, "--db", own)
    assert "unsafe" in web.get("/microcode/releases/20300101/").text
    for path in ("/", "/fleet/", "/microcode/", "/api/v1/findings"):
        assert "20300101" in web.get(path).text, path


def test_releases_are_taken_only_with_the_token_and_in_intels_form(db):
    web, signed = create_app(db, CATALOGUE, token=TOKEN).test_client(), f"Bearer {TOKEN}"
    row = listed(db)["releases"][0]

    def post(token=signed, **fields):
        body = {"releases": [row | {"name": "20300101"}, row | fields]}
        return web.post("/api/v1/releases", json=body, headers={"Authorization": token}).status_code

    assert post("Bearer wrong") == 401
    for fields in {"name": "20301301"}, {"platforms": "0x0"}, {"advisories": [MARKUP]}:
        assert post(**fields) == 400
    assert listed(db)["known_until"] == "20260210"


@pytest.mark.parametrize("served", [True, False])
def test_a_phone_shows_each_hosts_standing_whole(db, page, on_loopback, tmp_path, served):
    app = create_app(db, CATALOGUE)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(on_loopback(app) if served else write_report(app, tmp_path / "report").as_uri())
    page.get_by_role("link", name="Fleet", exact=True).click()
    lead = "Of 10 hosts, 4 are behind, 1 is on the newest known release and 5 are of unknown"
    expect(page.locator(".lead")).to_contain_text(lead)
    for summary in page.locator(".fleet summary").all():
        summary.click()
    row = page.locator(".fleet tbody tr").filter(has_text=MARKUP)
    for text in "20250812", "1 release", "INTEL-SA-01396", "stopped reporting", "unsafe":
        expect(row.get_by_text(text).first).to_be_visible()
    ends = "all => Math.max(...all.map(each => each.getBoundingClientRect().right))"
    assert page.locator("main *").evaluate_all(ends) <= 390
    expect(page.locator(".fleet")).not_to_contain_text("gone")
    row.get_by_role("link", name="20260210").click()
    expect(page.locator(".lead")).to_contain_text("unsafe")
