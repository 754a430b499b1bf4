"""Guards the enclave with no SDK, by reading what `make build` compiled for Linux.

Simulation would not do: it lets CPUID and system calls through, and hardware does not.
"""

import os
import platform
import re
import subprocess
from bisect import bisect_right
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

LEVELS = ("baseline", "avx2", "avx512")
SDK = os.environ.get("SGX_SDK")

pytestmark = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="kernels are built only on x86-64 Linux",
)

# "Illegal instructions inside an enclave", in volume 3D of Intel's manual, as objdump spells them.
# RDTSC and RDTSCP are legal with SGX2. LDS, LES and INTO do not exist in 64-bit code.
ILLEGAL = re.compile(
    r"(?:^| )(?:"
    r"(?:cpuid|getsec|rdpmc|sgdt|sidt|sldt|str|vmcall|vmfunc|syscall|sysenter|encls|enclv|int"
    r"|in|ins|out|outs|lcall|ljmp|lret|iret|lfs|lgs|lss)[bwlq]?(?: |$)"
    r"|mov[wlq]? \S+,%[defgs]s$|pop[wq]? %[fg]s$)"
)
GATHER = re.compile(r"\tvp?gather")
TEAM_BODY = re.compile(r"std::_Function_handler<void \(sgxbench::Worker&\), .*>::_M_invoke\(")
# The platform differs between settings on purpose. Cold code and strings make errors' messages.
NOT_KERNEL = re.compile(r"^sgxbench::platform::|\.cold|^std::__cxx11::(?:basic|to)_string")


def output_of(*command, source=None):
    options = {"input": source, "env": os.environ | {"LC_ALL": "C"}, "stdout": subprocess.PIPE}
    return subprocess.run(command, text=True, check=True, **options).stdout


def symbols(which, *files):
    """The demangled names of the files' external symbols."""
    listing = output_of("nm", "--demangle", "--extern-only", which, *files)
    return set(re.findall(r"^[0-9a-f ]{16} \w (.+)$", listing, re.MULTILINE))


def bare(symbol):
    return re.sub(r"__cxx11::|__1::", "", symbol).partition("(")[0]


def allowed():
    """Each allowed pattern, with what the SDK's libraries must have for it."""
    lines = Path(__file__).with_name("enclave_symbols.txt").read_text().splitlines()
    entries = [line.split(" =") for line in lines if line and not line.startswith("#")]
    return {entry[0]: entry[-1].strip() for entry in entries}


def foreign_symbols(objects):
    patterns = ["sgxbench::platform::*", *allowed()]
    wanted = symbols("--undefined-only", *objects) - symbols("--defined-only", *objects)
    return {name for name in wanted if not any(fnmatchcase(bare(name), p) for p in patterns)}


def instructions(*files):
    """The address, function and text of each instruction."""
    function = None
    for line in output_of("objdump", "-dC", "--no-show-raw-insn", *files).splitlines():
        address, tab, text = line.partition(":\t")
        if tab:
            yield int(address, 16), function, text
        elif line.endswith(">:"):
            function = line.partition("<")[2][:-2]


def illegal_instructions(objects):
    return [
        f"{code} in {function}"
        for _, function, text in instructions(*objects)
        if ILLEGAL.search(code := " ".join(text.partition("<")[0].partition("#")[0].split()))
    ]


def copies_on_the_clock(program):
    """The chains of calls from a team's body to memcpy, memmove or memset.

    It follows every address that code mentions, and tables of functions. It cannot follow a
    pointer that the body is handed.
    """
    listing = output_of("nm", "--demangle", "--defined-only", program)
    names = {int(at, 16): name for at, name in re.findall(r"^(\w{16}) \w (.+)$", listing, re.M)}
    starts = sorted(names)

    def owner(address):
        return starts[bisect_right(starts, address) - 1]

    mentions, copies = {}, {}
    for address, _, text in instructions(program):
        if target := re.search(r"\b([0-9a-f]+) <(.*)>", text):
            if copy := re.match(r"(?:__)?mem(?:cpy|move|set)(?:_chk)?@", target[2]):
                copies[owner(address)] = copy[0][:-1]
            elif "@" not in target[2]:
                mentions.setdefault(owner(address), set()).add(owner(int(target[1], 16)))
    pointers = r"^(\w{16}) R_X86_64_RELATIVE +\*ABS\*\+0x(\w+)"
    for at, to in re.findall(pointers, output_of("objdump", "-R", program), re.M):
        mentions.setdefault(owner(int(at, 16)), set()).add(owner(int(to, 16)))

    chains = {at: [name] for at, name in names.items() if TEAM_BODY.match(name)}
    assert chains, "no body of a team was found, so nothing would be checked"
    waiting = list(chains)
    for caller in waiting:
        for callee in mentions.get(caller, set()) - chains.keys():
            if not NOT_KERNEL.search(names[callee]):
                chains[callee] = [*chains[caller], names[callee]]
                waiting.append(callee)
    return [[*chain, copies[at]] for at, chain in chains.items() if at in copies]


@pytest.fixture(scope="module", params=LEVELS)
def objects(request, objects_of):
    return objects_of(request.param)


def test_kernels_use_only_symbols_that_an_enclave_has(objects):
    assert foreign_symbols(objects) == set()


def test_kernels_hold_no_instruction_that_faults_in_an_enclave(objects):
    assert illegal_instructions(objects) == []


def test_only_the_gather_benchmark_gathers(objects):
    """Microcode against Downfall made gathers slow, and a compiler may choose them unasked."""
    gathering = {each.name for each in objects if GATHER.search(output_of("objdump", "-d", each))}
    has_gathers = not any("kernels_baseline.dir" in each.parts for each in objects)
    assert gathering == ({"gather.cpp.o"} if has_gathers else set())


@pytest.mark.parametrize("level", LEVELS)
def test_timed_code_leaves_no_copy_to_the_c_library(build, level):
    chains = copies_on_the_clock(build / f"sgxbench-native-{level}")
    # The live pager never runs in an enclave.
    assert [chain for chain in chains if "preload::" not in chain[0]] == []


@pytest.mark.skipif(not SDK, reason="install the SGX SDK (`make sdk`), and set SGX_SDK")
def test_the_sdk_has_every_allowed_symbol():
    libraries = [Path(SDK, f"lib64/libsgx_{name}.a") for name in ("tstdc", "tcxx", "trts")]
    offered = {bare(name) for name in symbols("--defined-only", *libraries)}
    needed = filter(None, allowed().values())
    assert [each for each in needed if not any(fnmatchcase(o, each) for o in offered)] == []


def planted(folder, source, *flags):
    output_of("c++", *flags, "-", "-o", folder / "planted", source=source)
    return folder / "planted"


def test_a_planted_symbol_is_found(tmp_path):
    source = """
        extern "C" { int puts(const char*); int getpid(); double log1p(double); }
        namespace sgxbench::os { int pin(); }
        namespace sgxbench::platform { int pages_added(); }
        double f(double x) {
          return puts("") + getpid() + log1p(x) + sgxbench::os::pin() +
                 sgxbench::platform::pages_added();
        }"""
    found = foreign_symbols([planted(tmp_path, source, "-c", "-xc++")])
    assert found == {"puts", "getpid", "sgxbench::os::pin()"}


def test_each_planted_instruction_is_found_and_no_legal_one(tmp_path):
    illegal = (
        "cpuid; getsec; rdpmc; sgdt (%rax); sidt (%rax); sldt %eax; str %eax; vmcall; vmfunc; "
        "encls; enclv; syscall; sysenter; int $0x80; in %dx,%al; out %al,$0x80; rep insb; outsl; "
        "lcall *(%rax); ljmp *(%rax); lretq; iretq; lfs (%rax),%eax; lgs (%rax),%eax; "
        "lss (%rax),%eax; mov %eax,%ds; mov (%rax,%rbx),%fs; pop %gs"
    )
    legal = "rdtscp; lfence; pause; inc %eax; mov %fs:0x28,%rax; mov %fs,%eax; call cpuid; ret"
    source = f"bad: {illegal}\ncpuid: {legal}\n"
    found = illegal_instructions([planted(tmp_path, source, "-c", "-xassembler")])
    assert [each.rpartition(" in ")[2] for each in found] == ["bad"] * len(illegal.split(";"))


def test_a_planted_copy_is_found_on_the_clock_and_not_off_it(tmp_path):
    source = """
        #include <cstring>
        #include <functional>
        namespace sgxbench { struct Worker { char* to; unsigned size; }; }
        using sgxbench::Worker;
        void copy(Worker& w) { std::memcpy(w.to, w.to + w.size, w.size); }
        void (*table[])(Worker&) = {nullptr, copy};
        std::function<void(Worker&)> body = [](Worker& w) { table[w.size % 2](w); };
        int main(int count, char** words) { std::memset(*words, 0, count); }"""
    [chain] = copies_on_the_clock(planted(tmp_path, source, "-O2", "-fPIE", "-pie", "-xc++"))
    assert chain[1:] == ["table", "copy(sgxbench::Worker&)", "memcpy"]
