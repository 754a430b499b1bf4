"""How memcached, nginx and Apache are found, configured and started."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from sgxbench.running.process import NoResultError

PAGE, LOG = "page", "log"
_APACHE_MODULES = Path("/usr/lib/apache2/modules")


@dataclass(frozen=True)
class Launch:
    """A server's command, and what it needs around it."""

    command: list[str]
    threads: int
    """The most that one of its processes has."""
    processes: int = 1
    files: dict[str, str] = field(default_factory=dict)
    modules: tuple[str, ...] = ()
    child_started: str = ""
    """What it logs for each further process. It listens before they exist."""


def program(name: str, package: str) -> str:
    """Its path. Servers are in sbin, which a user's PATH often lacks."""
    if found := shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])):
        return found
    raise NoResultError("skipped", f"{name} is missing: install the package {package}")


def memcached(site: str, port: int, workers: int) -> Launch:
    options = f"--listen=127.0.0.1 --port={port} --udp-port=0 --threads={workers} -m 512"
    # Beside its workers it has a main thread and five for upkeep.
    return Launch([program("memcached", "memcached"), *options.split()], workers + 6)


def nginx(site: str, port: int, workers: int) -> Launch:
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    configuration = f"""
        daemon off;
        error_log stderr notice;
        worker_processes {workers};
        pid {site}/pid;
        events {{}}
        http {{
            access_log off;
            {" ".join(f"{kind}_temp_path {site}/{kind};" for kind in kinds)}
            server {{ listen 127.0.0.1:{port}; root {site}; }}
        }}
    """
    command = [program("nginx", "nginx"), "-p", site, "-c", f"{site}/nginx.conf"]
    return Launch(
        command, 1, workers + 1, {"nginx.conf": configuration}, (), "start worker process "
    )


def apache(site: str, port: int, workers: int) -> Launch:
    # -X keeps it to one process. The event module needs no semaphore, which Gramine lacks.
    command = [program("apache2", "apache2-bin"), "-X", "-d", site, "-f", f"{site}/apache.conf"]
    modules = {name: f"{_APACHE_MODULES}/mod_{name}.so" for name in ("mpm_event", "authz_core")}
    loads = "\n".join(f"LoadModule {name}_module {path}" for name, path in modules.items())
    configuration = f"""
        {loads}
        ServerName 127.0.0.1
        Listen 127.0.0.1:{port}
        DocumentRoot {site}
        DefaultRuntimeDir {site}
        PidFile {site}/pid
        ErrorLog {site}/{LOG}
        ServerLimit 1
        StartServers 1
        ThreadLimit {workers}
        ThreadsPerChild {workers}
        MaxRequestWorkers {workers}
    """
    # Beside its workers it has a main thread, a listener, and one that starts the rest.
    files = {"apache.conf": configuration}
    return Launch(command, workers + 3, 1, files, tuple(modules.values()))
