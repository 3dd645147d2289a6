"""All pools and providers share one budget of memory, which is within the container's limit."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from osw import PoolConfig
from osw.errors import LimitError
from osw_host.providers.shared.capacity import host_memory_mb
from tests.support.fake_host import fake_host
from tests.support.fake_provider import DESKTOP_MB

SMALL_SCREEN = PoolConfig(screen=(1280, 720))
V1, V2 = "memory/{}/memory.limit_in_bytes", "{}/memory.max"


def test_two_pools_that_each_ask_for_all_that_the_host_holds_get_that_many_together(tmp_path):
    with fake_host(tmp_path, memory_mb=40 * DESKTOP_MB) as host, ThreadPoolExecutor(8) as threads:

        def try_to_lease(pool):
            with suppress(LimitError):
                return host.client.lease(pool=pool)

        leases = list(filter(None, threads.map(try_to_lease, ["", host.client.pool(SMALL_SCREEN)] * 40)))
        assert len(leases) == len(host.client.status().desktops) == 40
        leases.pop().close()
        assert try_to_lease("")


@pytest.mark.parametrize(
    "use",
    [
        lambda client, pool: client.lease(pool=pool),
        lambda client, pool: client.lease(pool),
        lambda client, pool: client.start(pool=pool),
        lambda client, pool: client.start("named", pool=pool),
        lambda client, pool: client.desktop(pool).info(),
        lambda client, pool: client.desktop(pool).revert(),
    ],
)
def test_a_full_host_starts_no_desktop_of_another_pool_until_one_stops(tmp_path, use):
    with fake_host(tmp_path, memory_mb=DESKTOP_MB) as host:
        other = host.client.pool(SMALL_SCREEN)
        host.client.start().revert()
        with pytest.raises(LimitError, match="2 x 600 MB do not fit"):
            use(host.client, other)
        host.client.stop()
        use(host.client, other)
        assert [desktop.pool for desktop in host.client.status().desktops] == [other]


def test_virtual_machines_and_sandboxes_share_the_budget(tmp_path):
    with fake_host(tmp_path, memory_mb=1024 + 4096 + 2 * DESKTOP_MB) as host:
        host.client.lease(pool=host.client.pool(PoolConfig("qemu")))
        host.client.prepare(2)
        with pytest.raises(LimitError, match="3 x 600 MB and 1 x 4096 MB"):
            host.client.prepare(3)


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {V2.format("."): 300 * 2**20}),
        ("0::/pod/box", {V2.format("pod/box"): "max", V2.format("pod"): 300 * 2**20}),
        ("0::/pod/box", {V2.format("pod/box"): 300 * 2**20, V2.format("pod"): 400 * 2**20}),
        ("5:cpu:/x\n4:memory:/docker/abc\n0::/", {V1.format("."): 300 * 2**20}),
        ("4:memory:/job:1", {V1.format("job:1"): 300 * 2**20, V1.format("."): 2**63 - 4096}),
    ],
)
def test_the_budget_is_the_lowest_limit_of_the_control_groups(tmp_path, membership, limits):
    files = {"proc/self/cgroup": membership} | {
        f"sys/fs/cgroup/{path}": text for path, text in limits.items()
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"{text}\n")
    assert host_memory_mb(tmp_path) == 300


def test_without_control_groups_the_budget_is_the_machines_memory(tmp_path):
    assert host_memory_mb(tmp_path) == psutil.virtual_memory().total // 2**20
