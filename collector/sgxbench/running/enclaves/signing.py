"""Signs an enclave for a layout, with the user's own key, and keeps it in the user's cache."""

from __future__ import annotations

import hashlib
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from sgxbench.errors import WorkError
from sgxbench.running.drivers import Sdk


def signed(image: Path, configuration: bytes, sdk: Sdk) -> Path:
    """The signed image. It appears in the cache whole, or not at all."""
    cache = platformdirs.user_cache_path("sgxbench") / "enclaves"
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The kernel adds pages to an enclave only from a file that may be executed.
    if "hardware" in image.name and os.statvfs(cache).f_flag & os.ST_NOEXEC:
        raise WorkError(f"{str(cache)!r} is mounted noexec: set XDG_CACHE_HOME to another folder")
    with tempfile.TemporaryDirectory(dir=cache) as name:
        scratch = Path(name)
        key = _key(cache, scratch)
        digest = hashlib.sha256(image.read_bytes() + configuration + key.read_bytes()).hexdigest()
        result = cache / f"{image.stem}-{digest[:24]}.signed.so"
        if not result.exists():
            (scratch / "config.xml").write_bytes(configuration)
            files = {"key": key, "enclave": image, "config": scratch / "config.xml"}
            _run_signer(sdk, files | {"out": scratch / "signed.so"})
            (scratch / "signed.so").replace(result)
    return result


def _key(cache: Path, scratch: Path) -> Path:
    key = cache / "signing-key.pem"
    if not key.exists():
        # SGX accepts only this size and exponent.
        pem = rsa.generate_private_key(public_exponent=3, key_size=3072).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        draft = scratch / key.name
        draft.touch(mode=0o600)
        draft.write_bytes(pem)
        with suppress(FileExistsError):  # Another process was faster, and its key stands.
            key.hardlink_to(draft)
    return key


def _run_signer(sdk: Sdk, files: dict[str, Path]) -> None:
    signer = Path(os.environ.get("SGX_SDK") or sdk.sdk, "bin/x64/sgx_sign")
    options = [word for name, path in files.items() for word in (f"-{name}", str(path))]
    try:
        done = subprocess.run(
            [signer, "sign", *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise WorkError(
            f"cannot run {str(signer)!r} ({error.strerror}): set SGX_SDK to the SDK's folder"
        ) from None
    if done.returncode != 0:
        raise WorkError(
            f"sgx_sign failed with the key {str(files['key'])!r}: {' '.join(done.stdout.split())}"
        )
