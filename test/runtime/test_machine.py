"""The default number of threads."""

import pytest

from baton.runtime import machine
from support.small_models import write_files

OLD_PERIOD = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "quotas"),
    [
        ("0::/\n", {"cpu.max": "150000 100000\n"}, {2}),
        ("", {"cpu.max": "150000 100000\n"}, {2}),
        ("0::/\n", {"cpu.max": "max 100000\n"}, set()),
        (
            "0::/pod/a:b\n",
            {"pod/cpu.max": "3 1\n", "pod/a:b/cpu.max": "8 1\n", "other/cpu.max": "1 1\n"},
            {3, 8},
        ),
        ("4:cpu,cpuacct:/docker/1\n", {"cpu/cpu.cfs_quota_us": "50000\n"} | OLD_PERIOD, {1}),
        ("4:cpu:/\n0::/\n", {"cpu/cpu.cfs_quota_us": "-1\n"} | OLD_PERIOD, set()),
        (
            "5:cpuset:/\n4:cpu:/web\n",
            {"cpu/web/cpu.cfs_quota_us": "4\n", "cpu/web/cpu.cfs_period_us": "2\n"},
            {2},
        ),
    ],
)
def test_a_containers_quota(tmp_path, groups, files, quotas):
    in_place = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    write_files(tmp_path, in_place | {"proc/self/cgroup": groups})
    assert set(machine._quotas(tmp_path)) == quotas


@pytest.mark.parametrize(("quotas", "threads"), [([], 4), ([3, 2], 2), ([9], 4)])
def test_the_default_number_of_threads(monkeypatch, quotas, threads):
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: {0, 2, 4, 6})
    monkeypatch.setattr(machine, "_quotas", lambda: quotas)
    assert machine.thread_count(None) == threads
