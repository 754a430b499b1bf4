"""Links a level's compiled kernels into a program that needs no OS, and boots it under Bochs."""

import json
import os
import re
import shutil
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from ...needs import lack

HERE = Path(__file__).parent
PROGRAM = 0x400000
SECTOR = 512
CYLINDER = 16 * 63 * SECTOR
TIME_PASSES = "_ZN8sgxbench4scan11time_passesERKNS_6ParamsERKSt8functionIFvRNS_6WorkerEEE"

CONFIGURATION = """
cpu: model={cpu}, ips=50000000, reset_on_triple_fault=0
memory: guest=512, host=512
romimage: file=$BXSHARE/BIOS-bochs-legacy, options=fastboot
ata0-master: type=disk, path=disk, mode=flat
boot: disk
display_library: term
speaker: enabled=0
sound: driver=dummy
port_e9_hack: enabled=1
log: log
panic: action=fatal
"""


def tool(*command, folder=None):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass
class Outcome:
    replies: list
    exception: tuple | None
    """The CPU's vector and the instruction's address, if one ended the run."""
    output: str


class Machine:
    def __init__(self, folder, objects):
        self.program = folder / "guest"
        tool(
            "c++", "-std=c++20", f"-I{HERE.parents[2]}/suites", "-static", "-no-pie",
            HERE / "start.S", HERE / "guest.cpp", *objects,
            f"-Wl,-ebare_start,-z,norelro,-Ttext-segment={PROGRAM:#x}",
            f"-Wl,--wrap={TIME_PASSES},--defsym=__wrap_{TIME_PASSES}=one_pass",
            "-o", self.program,
        )  # fmt: skip
        tool("c++", "-c", HERE / "boot.S", folder=folder)
        tool("ld", "-Ttext=0x7c00", "boot.o", "-o", "boot.elf", folder=folder)
        tool("objcopy", "-Obinary", "-j.text", "boot.elf", "boot", folder=folder)
        self.boot_sector = (folder / "boot").read_bytes()
        self.memory = loaded(self.program.read_bytes())

    def function_at(self, address):
        return tool("addr2line", "-fCe", self.program, hex(address)).partition("\n")[0]

    def instructions(self, part_of_name):
        """The address and text of each instruction in the functions so named."""
        listing = tool("nm", "--demangle", "--print-size", self.program)
        for start, size in re.findall(rf"^(\w+) (\w+) [tTW] .*{part_of_name}", listing, re.M):
            span = f"--start-address=0x{start}", f"--stop-address={int(start, 16) + int(size, 16)}"
            code = tool("objdump", "-d", "--no-show-raw-insn", *span, self.program)
            for address, text in re.findall(r"^ *(\w+):\t(.*)", code, re.M):
                yield int(address, 16), text

    def byte_at(self, address):
        return self.memory[address - PROGRAM]

    def run(self, folder, requests, files=(), cpu="corei7_icelake_u", patches=()):
        """`patches` are pairs of an address and the byte to put there."""
        memory = bytearray(self.memory)
        for address, byte in patches:
            memory[address - PROGRAM] = byte
        contents = {"requests": "".join(requests).encode()}
        for name, data in (contents | {str(each): each.read_bytes() for each in files}).items():
            memory += f"{name}\n{len(data)}\n".encode() + data
        sectors = len(memory) // SECTOR + 2
        disk = bytearray(self.boot_sector) + memory
        struct.pack_into("<I", disk, 506, sectors)
        (folder / "disk").write_bytes(disk.ljust((len(disk) // CYLINDER + 2) * CYLINDER, b"\0"))
        (folder / "bochsrc").write_text(CONFIGURATION.format(cpu=cpu))
        # Debian's build starts in its debugger. Powering off gives status 1, like any failure.
        output = subprocess.run(
            ["bochs", "-q", "-f", "bochsrc"],
            input="continue\nquit\n",
            cwd=folder,
            env=os.environ | {"TERM": "vt100"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=120,
            check=False,
        ).stdout
        fault = re.search(r"^exception (\d+) at (0x\w+)$", output, re.MULTILINE)
        return Outcome(
            [json.loads(line) for line in output.splitlines() if line.startswith('{"status"')],
            fault and (int(fault[1]), int(fault[2], 16)),
            output,
        )


def loaded(elf):
    """The memory of a static program, from its first byte to the symbol _end."""
    memory = bytearray()
    (headers,) = struct.unpack_from("<Q", elf, 32)
    size, count = struct.unpack_from("<HH", elf, 54)
    for at in range(headers, headers + size * count, size):
        kind, _, offset, address, _, stored, whole = struct.unpack_from("<IIQQQQQ", elf, at)
        if kind == 1:  # PT_LOAD
            memory = memory.ljust(address - PROGRAM, b"\0")
            memory += elf[offset : offset + stored].ljust(whole, b"\0")
    return bytes(memory)


@pytest.fixture(scope="module")
def machine(tmp_path_factory, objects_of):
    if not shutil.which("bochs") or not any(Path("/usr/lib").glob("*/bochs/*/libbx_term_gui.so")):
        lack("bochs", "bochs-term", "bochsbios", "vgabios")
    return Machine(tmp_path_factory.mktemp("guest"), objects_of("avx512"))
