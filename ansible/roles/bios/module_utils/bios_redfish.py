"""The little of Redfish that setting a BIOS needs."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit

from ansible.module_utils.urls import open_url

_REQUEST_SECONDS = 60


class BiosError(Exception):
    """Told in one message, with no traceback."""


class BusyError(BiosError):
    """No answer, or one that a BMC gives while its host starts."""


@dataclass(frozen=True)
class Reply:
    body: dict[str, Any]
    etag: str | None
    location: str | None


@dataclass(frozen=True)
class Bmc:
    address: str
    user: str
    password: str
    ca_file: str | None
    verify: bool
    timeout: float
    poll: float

    def get(self, link: str) -> dict[str, Any]:
        return self.send("GET", link).body

    def send(
        self, method: str, link: str, body: Mapping[str, Any] | None = None, etag: str | None = None
    ) -> Reply:
        # Only a link's path is used, so that the password goes to no other address.
        url = f"https://{self.address}/{urlsplit(link).path.lstrip('/')}"
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        try:
            with open_url(
                url,
                method=method,
                data=None if body is None else json.dumps(body),
                headers={**headers, "If-Match": etag} if etag else headers,
                url_username=self.user,
                url_password=self.password,
                force_basic_auth=True,
                validate_certs=self.verify,
                ca_path=self.ca_file,
                follow_redirects="none",
                use_proxy=False,
                timeout=_REQUEST_SECONDS,
            ) as reply:
                found = json.loads(reply.read() or "{}")
                tag = reply.headers.get("ETag") or found.get("@odata.etag")
                return Reply(found, tag, reply.headers.get("Location"))
        except HTTPError as error:
            if error.code == 401:
                raise BiosError(
                    "the BMC refused the login: check bios_bmc_user and bios_bmc_password"
                ) from None
            if error.code == 412 and etag:  # Some BMCs refuse the very ETag that they gave.
                return self.send(method, link, body)
            kind = BusyError if error.code >= 500 else BiosError
            said = error.read(2000).decode(errors="replace")
            raise kind(f"the BMC answered {method} {url} with {error.code}: {said}") from None
        except (OSError, HTTPException, ValueError) as error:
            raise BusyError(
                f"no Redfish answer from {url} ({error}): "
                "check bios_bmc_address (HOST or HOST:PORT) and bios_bmc_ca_file"
            ) from None

    def wait(self, obstacle: Callable[[], str | None]) -> None:
        """Returns once there is no obstacle, and otherwise fails with the last one."""
        deadline = time.monotonic() + self.timeout
        while True:
            try:
                found = obstacle()
            except BusyError as error:
                found = str(error)
            if found is None:
                return
            if time.monotonic() > deadline:
                raise BiosError(f"after {self.timeout:g} s, {found}")
            time.sleep(self.poll)

    def system(self) -> dict[str, Any]:
        members = self.get("/redfish/v1/Systems")["Members"]
        if len(members) != 1:
            raise BiosError(f"this BMC has {len(members)} systems: give the host's own BMC")
        return self.get(members[0]["@odata.id"])

    def restart(self, system: Mapping[str, Any]) -> None:
        """Off, then on, so that the restart is seen to happen. It never cuts the power."""
        reset = system["Actions"]["#ComputerSystem.Reset"]["target"]

        def still_on() -> str | None:
            if self.get(system["@odata.id"])["PowerState"] == "Off":
                return None
            return "the host has not shut down. The settings stay pending: reboot it yourself"

        if still_on():
            self.send("POST", reset, {"ResetType": "GracefulShutdown"})
            self.wait(still_on)
        self.send("POST", reset, {"ResetType": "On"})
