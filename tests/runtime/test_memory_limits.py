"""The memory that a run may use, under control groups (as mock files) and under `ulimit`."""

import psutil
import pytest

from graphssl.runtime import memory_limits
from graphssl.sampling import memory

GIB = 2**30
UNLIMITED = 9223372036854771712  # What version 1 writes.
V2 = "35 24 0:30 {root} {mount} rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate"
V1 = "41 32 0:37 {root} {mount} rw,nosuid shared:17 - cgroup cgroup rw,memory"
JOB = "system.slice/slurmstepd.scope/job_7"
CASES = {
    "slurm-v2": (
        f"0::/{JOB}/step_0/user/task_0",
        V2,
        "/",
        {f"{JOB}/memory.max": 4 * GIB, f"{JOB}/step_0/user/task_0/memory.max": "max", "other/memory.max": GIB},
    ),
    "slurm-v1": (
        "5:cpu,cpuacct:/other\n4:memory:/slurm/uid_1/job_7/step_0\n0::/init.scope",
        V1,
        "/",
        {
            "memory.limit_in_bytes": UNLIMITED,
            "slurm/uid_1/job_7/memory.limit_in_bytes": 4 * GIB,
            "slurm/uid_1/job_7/step_0/memory.limit_in_bytes": UNLIMITED,
            "other/memory.limit_in_bytes": GIB,
        },
    ),
    "docker-v2": ("0::/", V2, "/", {"memory.max": 4 * GIB}),
    "docker-v1": ("4:memory:/docker/abc", V1, "/docker/abc", {"memory.limit_in_bytes": 4 * GIB}),
    "below-docker-v1": ("4:memory:/docker/abc/a", V1, "/docker/abc", {"a/memory.limit_in_bytes": 4 * GIB}),
    "named-from-outside": ("0::/../../kubepods/pod", V2, "/", {"memory.max": 4 * GIB}),
    "systemd-high": ("0::/a:b.scope", V2, "/", {"a:b.scope/memory.high": 4 * GIB, "memory.max": 8 * GIB}),
}


@pytest.mark.parametrize(("groups", "mount", "root", "contents"), CASES.values(), ids=CASES)
def test_the_least_limit_of_the_processs_group_and_its_ancestors_counts(tmp_path, groups, mount, root, contents):
    folder = tmp_path / "control groups"
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{content}\n")
    (tmp_path / "cgroup").write_text(groups + "\n")
    line = mount.format(root=root, mount=str(folder).replace(" ", r"\040"))
    (tmp_path / "mountinfo").write_text(f"24 1 8:1 / / rw - ext4 /dev/sda1 rw\n{line}\n")
    assert min(memory_limits.cgroup_limits(tmp_path)) == 4 * GIB


def test_a_system_without_control_groups_has_no_such_limit(tmp_path):
    assert memory_limits.cgroup_limits(tmp_path) == []


@pytest.fixture
def on_cpu(monkeypatch):
    monkeypatch.setattr(memory, "is_accelerated", lambda: False)


def test_a_groups_limit_is_the_capacity_unless_memory_is_given(monkeypatch, on_cpu):
    monkeypatch.setattr(memory, "cgroup_limits", lambda: [UNLIMITED, 10**8])
    assert (memory.capacity(None), memory.capacity(2)) == (10**8, 2e9)


@pytest.mark.skipif(not psutil.LINUX, reason="Linux enforces these limits")
@pytest.mark.parametrize(("resource", "counted"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_ulimit_leaves_only_what_is_not_yet_reserved(on_cpu, resource, counted):
    process, resource = psutil.Process(), getattr(psutil, resource)
    before = process.rlimit(resource)
    process.rlimit(resource, (getattr(process.memory_info(), counted) + 10**9, before[1]))
    try:
        room = memory.capacity(None) - memory.held()
    finally:
        process.rlimit(resource, before)
    assert room == pytest.approx(10**9 - memory._OVERHEAD, abs=10**8)
