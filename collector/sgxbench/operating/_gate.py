"""Runs `sgxbench ARGUMENTS` in a container, for a caller at the other end of a socket.

The caller sends its arguments as a line of JSON, and chooses nothing else. It gets frames of
output, and then the status. If it closes its side, or dies, the container is stopped.

On a provisioned host systemd starts the server as root, so this imports only Python's own library.
"""

from __future__ import annotations

import json
import os
import selectors
import signal
import socket
import stat
import struct
import subprocess
import sys
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

SOCKET = "/run/sgxbench-container.socket"
SCRIPT = Path(__file__).with_name("in_container.sh")
NOT_STARTED = 125
"""As Docker has it."""
COMMANDS = ("doctor", "hardware-check", "list", "measure", "ratio", "run", "export", "--describe")
# The caller can write to the container's results, so no option may lead from there to a program.
# --config would, by its suites. So would --temporary-folder, and a store's own for --resume.
_OPTIONS = frozenset(
    {
        *("-h", "--help", "--json", "--explain", "--rehearse", "--dry-run"),
        *("--profile", "--experiment", "--cases", "--setting", "--level", "--debug-enclave"),
        *("--repeat", "--blocks", "--warm-up", "--precision", "--metric", "--counters"),
        *("--cpus", "--memory", "--timeout", "--host", "--tag", "--fact", "--store", "--db"),
        *("--format", "--since", "--no-names"),
    }
)

Sink = Callable[[bytes], object]
_HEAD = struct.Struct("!BI")
_STATUS, _OUT, _ERR = range(3)
_LONGEST_REQUEST = 2**16
_SECONDS_TO_ASK, _SECONDS_TO_STOP = 60, 20


def connect() -> socket.socket:
    """To the host's gate. Raises an OSError that says what to do."""
    link = socket.socket(socket.AF_UNIX)
    try:
        link.connect(SOCKET)
    except OSError as error:
        link.close()
        advice = (
            "only root and the group sgxbench-container may use it"
            if isinstance(error, PermissionError)
            else "provision the host, or start sgxbench-container.socket"
        )
        raise OSError(f"cannot reach {SOCKET} ({error.strerror}): {advice}") from None
    return link


def call(link: socket.socket, words: Sequence[str], out: Sink, err: Sink) -> int:
    """Gives the status. An interrupt is passed on once the container is gone."""
    with link, link.makefile("rb") as frames:

        def relay() -> int:
            with suppress(ConnectionError):
                while len(head := frames.read(_HEAD.size)) == _HEAD.size:
                    kind, number = _HEAD.unpack(head)
                    if kind == _STATUS:
                        return int(number)
                    (out if kind == _OUT else err)(frames.read(number))
            err(b"the gate gave no status: see `journalctl -u 'sgxbench-container@*'`\n")
            return NOT_STARTED

        try:
            with suppress(ConnectionError):
                link.sendall(f"{json.dumps(list(words))}\n".encode())
            return relay()
        except KeyboardInterrupt:
            link.shutdown(socket.SHUT_WR)
            with suppress(ConnectionError):
                while link.recv(2**16):
                    pass
            raise


def serve(link: socket.socket) -> None:
    """One request. The image, the user and the folders are in this process's environment."""

    def send(kind: int, data: bytes) -> None:
        with suppress(ConnectionError):
            link.sendall(_HEAD.pack(kind, len(data)) + data)

    try:
        words = _request(link)
        _refuse_own_programs(*words)
        if "CONTAINER_USER" in os.environ:
            _own(os.environ["SGXBENCH_LOCK"])
        status = _supervise(link, words, send)
    except (ValueError, OSError) as error:
        send(_ERR, f"sgxbench: {error}\n".encode(errors="replace"))
        status = 2 if isinstance(error, ValueError) else NOT_STARTED
    with suppress(ConnectionError):
        link.sendall(_HEAD.pack(_STATUS, status if status >= 0 else 128 - status))


def _request(link: socket.socket) -> list[str]:
    link.settimeout(_SECONDS_TO_ASK)
    with link.makefile("rb") as lines:
        line = lines.readline(_LONGEST_REQUEST)
    link.settimeout(None)
    words = None
    with suppress(ValueError, RecursionError):
        words = json.loads(line)
    if not (isinstance(words, list) and all(isinstance(word, str) for word in words)):
        raise ValueError(f"the request is not a list of words within {_LONGEST_REQUEST} bytes")
    if not words or words[0] not in COMMANDS:
        given = repr(words[0]) if words else "nothing"
        raise ValueError(f"the container does not run {given}: choose from {', '.join(COMMANDS)}")
    return words


def _refuse_own_programs(command: str, *words: str) -> None:
    """It looks at every word, since which of them are an option's values is the image's to say."""
    for word in words:
        name, _, value = word.partition("=")
        if word == "--":
            refused = command == "ratio"
        elif word.startswith("-"):
            refused = name not in _OPTIONS
        else:
            refused = command in ("measure", "ratio") and any(map(_is_path, value.split(",")))
        if refused:
            raise ValueError(
                f"the container does not take {word!r}: it runs only what provisioning gave it. "
                "To measure a program or a file of your own, name its suite in sgxbench_suites"
            )


def _is_path(value: str) -> bool:
    """A parameter's file may be a script. The container starts in its results."""
    name = value.strip()
    return "/" in name or (bool(name) and os.path.lexists(Path(os.environ["OUT"], name)))


def _own(lock: str) -> None:
    """Docker mounts whatever the path leads to, and in /tmp anyone may make it.

    Once it is a plain file of ours, the folder's sticky bit keeps others from replacing it.
    """
    with suppress(FileExistsError):
        os.close(os.open(lock, os.O_CREAT | os.O_EXCL, 0o444))
    refusal = OSError(f"the lock {lock!r} is not a plain file: remove it")
    if Path(lock).is_symlink():
        raise refusal
    descriptor = os.open(lock, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode) or found.st_nlink != 1:
            raise refusal
        os.fchown(descriptor, os.getuid(), os.getgid())
        os.fchmod(descriptor, 0o444)
        if not os.path.samestat(found, os.lstat(lock)):
            raise refusal
    finally:
        os.close(descriptor)


def _supervise(link: socket.socket, words: list[str], send: Callable[[int, bytes], None]) -> int:
    name = f"sgxbench-{uuid.uuid4().hex[:12]}"
    # To be stopped is the same as to lose the caller.
    signal.signal(signal.SIGTERM, lambda *_: link.shutdown(socket.SHUT_RD))
    with (
        subprocess.Popen(
            ["bash", SCRIPT, *words],
            env={**os.environ, "CONTAINER_NAME": name},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as client,
        selectors.DefaultSelector() as waiting,
    ):
        assert client.stdout
        assert client.stderr
        signal.signal(signal.SIGALRM, lambda *_: os.killpg(client.pid, signal.SIGKILL))
        waiting.register(link, selectors.EVENT_READ)
        waiting.register(client.stdout, selectors.EVENT_READ, _OUT)
        waiting.register(client.stderr, selectors.EVENT_READ, _ERR)
        cancelled = False
        while any(key.data for key in waiting.get_map().values()):
            for key, _ in waiting.select():
                if key.data and (data := os.read(key.fd, 2**16)):
                    send(key.data, data)
                    continue
                waiting.unregister(key.fileobj)
                if key.fileobj is link:
                    # Docker's client passes the signal on, and the run marks itself interrupted.
                    cancelled = True
                    os.killpg(client.pid, signal.SIGTERM)
                    signal.alarm(_SECONDS_TO_STOP)
        signal.alarm(0)
    if cancelled or client.returncode < 0:
        subprocess.run(["docker", "rm", "--force", name], capture_output=True, check=False)
    return client.returncode


def _writer(descriptor: int) -> Sink:
    def write(data: bytes) -> None:
        while data:
            data = data[os.write(descriptor, data) :]

    return write


def _main(words: list[str]) -> int:
    """The command `sgxbench-container`, and with `--serve` its other end."""
    try:
        if words == ["--serve"]:
            serve(socket.socket(fileno=0))
            return 0
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        return call(connect(), words, _writer(1), _writer(2))
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        print(f"sgxbench: {error}", file=sys.stderr)
        return NOT_STARTED


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
