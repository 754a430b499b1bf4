"""A BMC on loopback, with the attributes, allowed values and dependencies of a real capture.

A write stays pending until the host is next turned on. One to a hidden or locked attribute is
accepted and then dropped, which is the worst that a BMC can do.
"""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

CAPTURES = Path(__file__).parents[3] / "shared/data/redfish"
MAKERS = {"dell-r750": "Dell Inc.", "lenovo-sr670v2": "Lenovo", "hpe-dl380a-gen11": "HPE"}
USER, PASSWORD = "operator", "the-bmc-secret"
JOB = "/redfish/v1/TaskService/Tasks/JID_1"


class Machine:
    def __init__(self, model):
        self.maker = MAKERS[model]
        self.dell = model == "dell-r750"
        self.bios = json.loads((CAPTURES / model / "bios.json").read_text())
        registry = json.loads((CAPTURES / model / "registry-excerpt.json").read_text())
        entries = registry["RegistryEntries"]
        self.rules = [entry["Dependency"] for entry in entries["Dependencies"]]
        self.allowed = {
            entry["AttributeName"]: [value["ValueName"] for value in entry["Value"]]
            for entry in entries["Attributes"]
            if entry.get("Value")
        }
        self.values = self.bios.pop("Attributes")
        if self.dell:
            # SGX is locked in the capture, so that lacks On and the values that it hides.
            self.allowed["IntelSgx"].append("On")
            self.values.update(PrmrrSize="2G", SgxFactoryReset="Off")
        self.system = self.bios["@odata.id"].rstrip("/").rpartition("/")[0]
        self.settings = self.bios["@Redfish.Settings"]["SettingsObject"]["@odata.id"]
        self.pending, self.writes = {}, []
        self.power, self.boots, self.busy, self.job = "On", 0, 0, None

    def active_rules(self, *effects):
        def holds(term):
            name = term["MapFromAttribute"]
            equal = self.values.get(name) == term["MapFromValue"]
            return name in self.values and equal == (term["MapFromCondition"] == "EQU")

        # In these three registries the terms of a rule are alternatives.
        return {
            rule["MapToAttribute"]: rule["MapToValue"]
            for rule in self.rules
            if rule["MapToProperty"] in effects and any(map(holds, rule["MapFrom"]))
        }

    def boot(self):
        self.power, self.boots, self.busy = "On", self.boots + 1, 2
        if self.dell and self.job != "scheduled":
            return
        locked = self.active_rules("Hidden", "ReadOnly", "GrayOut")
        self.values.update({k: v for k, v in self.pending.items() if k not in locked})
        self.values.update(self.active_rules("CurrentValue"))
        self.pending, self.job = {}, None

    def etag(self):
        return f'W/"{len(self.writes)}"'

    def get(self, path):
        if path == "/redfish/v1/Systems":
            return 200, {"Members": [{"@odata.id": self.system}]}, {}
        if path == self.system:
            system = {
                "@odata.id": path,
                "Manufacturer": self.maker,
                "SerialNumber": "SERIAL-1",
                "PowerState": self.power,
                "Bios": {"@odata.id": self.bios["@odata.id"]},
                "Actions": {"#ComputerSystem.Reset": {"target": f"{path}/Reset"}},
            }
            if self.power == "PoweringOff":
                self.power = "Off"
            return 200, system, {}
        if path == self.bios["@odata.id"]:
            if self.busy:
                self.busy -= 1
                return 503, {}, {}
            # Only Dell's capture leaves out what is hidden.
            hidden = self.active_rules("Hidden") if self.dell else {}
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
