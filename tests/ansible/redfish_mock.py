"""A BMC on loopback, with the attributes, allowed values and dependencies of a registry.

A write stays pending until the host is next turned on. One to a hidden or locked attribute is
accepted and then dropped, which is the worst that a BMC can do.
"""

import base64
import gzip
import json
import operator
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

CAPTURES = Path(__file__).parents[3] / "shared/data/redfish"
MAKERS = {"dell-r750": "Dell Inc.", "lenovo-sr670v2": "Lenovo", "hpe-dl380a-gen11": "HPE"}
USER, PASSWORD = "operator", "the-bmc-secret"
JOB = "/redfish/v1/TaskService/Tasks/JID_1"
REGISTRIES, REGISTRY = "/redfish/v1/Registries", "/redfish/v1/RegistryStore/en"

# A small server with Dell's names, which needs no capture.
MADE_UP = "made-up"
# Each starts at its first value.
_VALUES = {
    "LogicalProc": "Enabled Disabled",
    "SysProfile": "PerfOptimized Custom",
    "ProcTurboMode": "Enabled Disabled",
    "ProcPwrPerf": "MaxPerf OsDbpm",
    "UncoreFrequency": "DynamicUFS MaxUFS",
    "MemOpMode": "OptimizerMode FaultResilientMode",
    "NodeInterleave": "Disabled Enabled",
    "SubNumaCluster": "Disabled 2-Way",
    "MemoryEncryption": "Disabled SingleKey",
    "IntelSgx": "Off On",
    "PrmrrSize": "2G 4G 8G 16G 32G 64G",
    "SgxLeWr": "Enabled Disabled",
    "SgxAutoRegistrationAgent": "Disabled Enabled",
    "SgxFactoryReset": "Off On",
}
_RULES = [
    ("ProcTurboMode ProcPwrPerf UncoreFrequency", "ReadOnly", "SysProfile NEQ Custom"),
    ("IntelSgx", "ReadOnly", "MemOpMode NEQ OptimizerMode"),
    ("IntelSgx", "ReadOnly", "NodeInterleave NEQ Disabled"),
    ("IntelSgx", "ReadOnly", "MemoryEncryption EQU Disabled"),
    ("PrmrrSize", "ReadOnly", "SubNumaCluster NEQ Disabled"),
    ("PrmrrSize SgxLeWr SgxAutoRegistrationAgent", "Hidden", "IntelSgx EQU Off"),
    ("SgxFactoryReset", "Hidden", "MemoryEncryption EQU Disabled"),
]
_CONDITIONS = {
    "EQU": operator.eq,
    "NEQ": operator.ne,
    "GTR": operator.gt,
    "GEQ": operator.ge,
    "LSS": operator.lt,
    "LEQ": operator.le,
}


def _made_up() -> tuple[dict, dict]:
    link = "/redfish/v1/Systems/1/Bios"
    bios = {
        "@odata.id": link,
        "@Redfish.Settings": {"SettingsObject": {"@odata.id": f"{link}/Settings"}},
        "AttributeRegistry": "BiosAttributeRegistry.v1_0_3",
        "Attributes": {name: values.split()[0] for name, values in _VALUES.items()},
    }
    attributes = [
        {"AttributeName": name, "Value": [{"ValueName": value} for value in values.split()]}
        for name, values in _VALUES.items()
    ]
    keys = "MapFromAttribute", "MapFromCondition", "MapFromValue"
    rules = [
        {
            "MapFrom": [dict(zip(keys, term.split(), strict=True))],
            "MapToAttribute": name,
            "MapToProperty": effect,
            "MapToValue": True,
        }
        for names, effect, term in _RULES
        for name in names.split()
    ]
    return bios, {"Attributes": attributes, "Dependencies": [{"Dependency": r} for r in rules]}


def _captured(model: str) -> tuple[dict, dict]:
    # HPE's capture has no whole registry.
    name = "registry-excerpt.json" if MAKERS[model] == "HPE" else "registry.json"
    bios, registry = (json.loads((CAPTURES / model / n).read_text()) for n in ("bios.json", name))
    return bios, registry["RegistryEntries"]


def holds(terms: list[dict], values: dict) -> bool:
    """From left to right, as the schema has it. In these registries all terms are of values.

    The schema leaves two things open. Lenovo puts MapTerms on the term before the join, and
    Supermicro on the one after. Dell gives none, and joins terms that exclude each other: so OR.
    """

    def met(term: dict) -> bool:
        name, compare = term["MapFromAttribute"], _CONDITIONS[term["MapFromCondition"]]
        return name in values and compare(values[name], term["MapFromValue"])

    result = met(terms[0])
    for term, join in zip(terms[1:], terms if "MapTerms" in terms[0] else terms[1:], strict=False):
        result = result and met(term) if join.get("MapTerms") == "AND" else result or met(term)
    return result


class Machine:
    def __init__(self, model):
        self.maker = "Dell Inc." if model == MADE_UP else MAKERS[model]
        self.dell = self.maker == "Dell Inc."
        self.bios, entries = _made_up() if model == MADE_UP else _captured(model)
        self.rules = [entry["Dependency"] for entry in entries["Dependencies"]]
        self.attributes = {entry["AttributeName"]: entry for entry in entries["Attributes"]}
        self.allowed = {
            name: [value["ValueName"] for value in entry["Value"]]
            for name, entry in self.attributes.items()
            if entry.get("Value")
        }
        self.values = self.bios.pop("Attributes")
        if self.dell:
            # SGX is locked in the capture, so that lacks On and the values that it hides.
            self.allowed["IntelSgx"] = ["Off", "On"]
            for name in self.active_rules("Hidden").keys() & self.allowed.keys():
                self.values.setdefault(name, self.allowed[name][0])
        self.system = self.bios["@odata.id"].rstrip("/").rpartition("/")[0]
        self.settings = self.bios["@Redfish.Settings"]["SettingsObject"]["@odata.id"]
        name = "BiosAttributeRegistry.v1_0_0" if self.dell else self.bios["AttributeRegistry"]
        self.registry_file = f"{REGISTRIES}/{name}"
        self.resets = ["On", "ForceOff", "GracefulShutdown"]
        self.pending, self.writes = {}, []
        self.power, self.boots, self.busy, self.job = "On", 0, 0, None

    def active_rules(self, *effects):
        return {
            rule["MapToAttribute"]: rule["MapToValue"]
            for rule in self.rules
            if rule["MapToProperty"] in effects and holds(rule["MapFrom"], self.values)
        }

    def flagged(self, flag: str) -> set[str]:
        """A flag that has a rule follows it. One that has none stays as it was captured."""
        ruled = {rule["MapToAttribute"] for rule in self.rules if rule["MapToProperty"] == flag}
        fixed = {name for name, entry in self.attributes.items() if entry.get(flag)} - ruled
        return fixed | {name for name, value in self.active_rules(flag).items() if value}

    def registry(self) -> dict:
        """Only Dell's says what is locked at present, and then it does not offer to turn SGX on."""
        locked = self.flagged("ReadOnly") if self.dell else set()
        allowed = self.allowed | ({"IntelSgx": ["Off"]} if "IntelSgx" in locked else {})
        attributes = [
            {
                **self.attributes.get(name, {}),
                "AttributeName": name,
                "Value": [{"ValueName": value} for value in allowed.get(name, [])],
                **({"ReadOnly": name in locked} if self.dell else {}),
            }
            for name in self.attributes | allowed
        ]
        return {"RegistryEntries": {"Attributes": attributes}}

    def boot(self):
        self.power, self.boots, self.busy = "On", self.boots + 1, 2
        if self.dell and self.job != "scheduled":
            return
        locked = self.flagged("Hidden") | self.flagged("ReadOnly") | self.flagged("GrayOut")
        self.values.update({k: v for k, v in self.pending.items() if k not in locked})
        for _ in self.rules:  # One forced value can force another.
            forced = {
                k: v for k, v in self.active_rules("CurrentValue").items() if k in self.values
            }
            if forced.items() <= self.values.items():
                break
            self.values.update(forced)
        self.pending, self.job = {}, None

    def etag(self):
        return f'W/"{len(self.writes)}"'

    def get(self, path):
        if path == "/redfish/v1/Systems":
            return 200, {"Members": [{"@odata.id": self.system}]}, {}
        if path == REGISTRIES and self.registry_file:
            links = f"{REGISTRIES}/Messages", self.registry_file
            return 200, {"Members": [{"@odata.id": link} for link in links]}, {}
        if path == self.registry_file:
            return 200, {"Location": [{"Language": "en", "Uri": REGISTRY}]}, {}
        if path == REGISTRY:
            return 200, self.registry(), {"Content-Encoding": "gzip"} if self.maker == "HPE" else {}
        if path == self.system:
            reset = {"target": f"{path}/Reset", "ResetType@Redfish.AllowableValues": self.resets}
            system = {
                "@odata.id": path,
                "Manufacturer": self.maker,
                "SerialNumber": "SERIAL-1",
                "PowerState": self.power,
                "Bios": {"@odata.id": self.bios["@odata.id"]},
                "Actions": {"#ComputerSystem.Reset": reset},
            }
            if self.power == "PoweringOff":
                self.power = "Off"
            return 200, system, {}
        if path == self.bios["@odata.id"]:
            if self.busy:
                self.busy -= 1
                return 503, {}, {}
            # Only Dell's capture leaves out what is hidden.
            hidden = self.flagged("Hidden") if self.dell else set()
            shown = {k: v for k, v in self.values.items() if k not in hidden}
            return 200, {**self.bios, "Attributes": shown}, {}
        if path == self.settings and self.dell:
            return 200, {"Attributes": self.pending}, {}
        if path == self.settings:
            return 200, {"Attributes": {**self.values, **self.pending}}, {"ETag": self.etag()}
        if path == JOB and self.job:
            self.job = "scheduling" if self.job == "new" else "scheduled"
            said = "Task successfully scheduled." if self.job == "scheduled" else "New"
            return 202, {"TaskState": "Starting", "Messages": [{"Message": said}]}, {}
        return 404, {}, {}

    def patch(self, body, etag):
        if not self.dell and etag != self.etag():
            return 412, {}, {}
        if self.job:
            return 400, {"error": {"message": "A job is already scheduled"}}, {}
        for name, value in body["Attributes"].items():
            if name not in self.values or value not in self.allowed.get(name, [value]):
                return 400, {"error": {"message": f"{value} is not in the list for {name}"}}, {}
        self.writes.append(body["Attributes"])
        self.pending.update(body["Attributes"])
        if self.dell and body.get("@Redfish.SettingsApplyTime") == {"ApplyTime": "OnReset"}:
            self.job = "new"
            return 202, None, {"Location": JOB}
        return 200, {}, {}

    def reset(self, kind):
        if (kind, self.power) == ("GracefulShutdown", "On"):
            self.power = "PoweringOff"
        elif (kind, self.power) == ("On", "Off"):
            self.boot()
        else:
            return 409, {}, {}
        return 204, None, {}

    def answer(self, method, path, headers, body):
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        if headers["Authorization"] != f"Basic {login}":
            return 401, {}, {}
        if method == "GET":
            return self.get(path)
        if (method, path) == ("PATCH", self.settings):
            return self.patch(body, headers["If-Match"])
        if (method, path) == ("POST", f"{self.system}/Reset"):
            return self.reset(body["ResetType"])
        return 405, {}, {}


def serve(machine, certificate, key):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            status, body, headers = machine.answer(self.command, self.path, self.headers, sent)
            text = b"" if body is None else json.dumps(body).encode()
            if "Content-Encoding" in headers:
                text = gzip.compress(text)
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(text)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text)

        do_GET = do_PATCH = do_POST = respond  # noqa: N815

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    return server
