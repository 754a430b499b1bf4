"""Puts a server into a Gramine enclave. It follows Gramine 1.9's docs, and has never run there."""

from __future__ import annotations

import json

from server_programs import Launch

SITE = "/site"
_LIBRARIES = "/lib/x86_64-linux-gnu"
_GRAMINE_THREADS = 3


def manifest(launch: Launch, enclave_bytes: int, *, exitless: bool) -> str:
    """A template for gramine-manifest, in the folder that holds the folder `site`."""
    own = [launch.command[0], *launch.modules]
    threads = launch.threads + _GRAMINE_THREADS
    mounts = "".join(
        f"  {{ path = {json.dumps(path)}, uri = {json.dumps(f'file:{path}')} }},\n"
        for path in (_LIBRARIES, *own)
    )
    # glibc loads libgcc_s when a thread exits, so ldd does not list it.
    trusted = "".join(
        f"  {json.dumps(f'file:{path}')},\n" for path in (*own, f"{_LIBRARIES}/libgcc_s.so.1")
    )
    return f"""\
libos.entrypoint = {json.dumps(own[0])}
loader.argv = {json.dumps(launch.command)}
loader.env.LD_LIBRARY_PATH = "/lib:{_LIBRARIES}"
# Or glibc reserves 64 MB of the enclave for each thread, and is slow once that fails.
loader.env.MALLOC_ARENA_MAX = "1"
loader.uid = 1000
loader.gid = 1000
sys.enable_sigterm_injection = true

fs.mounts = [
  {{ path = "/lib", uri = "file:{{{{ gramine.runtimedir() }}}}" }},
  {{ path = "{SITE}", uri = "file:site" }},
{mounts}]

sgx.debug = false
sgx.edmm_enable = false
# Or the first touch of each page would leave the enclave on the clock, exitless or not.
sgx.preheat_enclave = true
sgx.enclave_size = "{enclave_bytes >> 20}M"
sgx.max_threads = {threads}
sgx.insecure__rpc_thread_num = {threads if exitless else 0}
sgx.allowed_files = ["file:site/"]
sgx.trusted_files = [
  "file:{{{{ gramine.runtimedir() }}}}/",
{trusted}{{% for library in ldd({", ".join(map(json.dumps, own))}) %}}
  "file:{{{{ library }}}}",
{{% endfor %}}
]
"""
