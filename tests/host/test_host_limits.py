from sgxbench.host.limits import Limits, read_limits

GIB = 1 << 30
MEMINFO = {"proc/meminfo": "MemAvailable:    8388608 kB"}
VERSION_2 = {
    **MEMINFO,
    "proc/self/cgroup": "0::/lab/job",
    "proc/self/mountinfo": "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw",
    "sys/fs/cgroup/lab/job/cpu.max": "max 100000",
    "sys/fs/cgroup/lab/job/memory.max": "max",
}


def test_without_a_limit_the_available_memory_counts(host):
    assert read_limits(host.write(VERSION_2)) == Limits(None, 8 * GIB)


def test_off_linux_nothing_is_known(tmp_path):
    assert read_limits(tmp_path) == Limits(None, 0)


def test_an_ancestors_limits_bind_less_what_it_uses_beside_the_page_cache(host):
    lab = {
        "sys/fs/cgroup/lab/cpu.max": "150000 100000",
        "sys/fs/cgroup/lab/memory.max": 4 * GIB,
        "sys/fs/cgroup/lab/memory.current": 3 * GIB,
        "sys/fs/cgroup/lab/memory.stat": f"anon {GIB}\ninactive_file {GIB}\nactive_file {GIB}",
    }
    assert read_limits(host.write(VERSION_2 | lab)) == Limits(1.5, 3 * GIB)


def test_the_throttling_threshold_is_a_limit(host):
    root = host.write(VERSION_2 | {"sys/fs/cgroup/lab/job/memory.high": GIB})
    assert read_limits(root).memory_bytes == GIB


def version_1(quota, limit):
    return {
        **MEMINFO,
        "proc/self/cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/",
        "proc/self/mountinfo": (
            "3 2 0:3 /docker/abc /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
            "4 2 0:4 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory"
        ),
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": quota,
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": 100000,
        "sys/fs/cgroup/memory/memory.limit_in_bytes": limit,
        "sys/fs/cgroup/memory/memory.usage_in_bytes": 2 * GIB,
        "sys/fs/cgroup/memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {GIB}",
    }


def test_a_version_1_container_sees_its_group_at_the_mount_point(host):
    assert read_limits(host.write(version_1(200000, 3 * GIB))) == Limits(2.0, 2 * GIB)


def test_version_1_spells_no_limit_as_numbers(host):
    assert read_limits(host.write(version_1(-1, 9223372036854771712))) == Limits(None, 8 * GIB)
