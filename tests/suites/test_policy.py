"""Each trigger, collector and generation setting does what it says, as the log shows."""

import os

import pytest

from harness import MB, Command, Launcher, Outcome, Setting

Log = list[dict[str, str]]


@pytest.fixture
def setting() -> Setting:
    return Setting(free="ignore")


def read_log(dustpan: Launcher) -> Log:
    lines = dustpan.read("gc.log").splitlines()
    return [dict(field.split("=") for field in line.split()) for line in lines]


def values(log: Log, field: str) -> set[str]:
    return {entry[field] for entry in log}


def run_logged(
    dustpan: Launcher, workload: str, *options: str, wrapper: Command = ()
) -> tuple[Outcome, Log]:
    command = [*dustpan.prefix("log=gc.log", *options), dustpan.program("generations"), workload]
    return dustpan.run_plain([*wrapper, *command]).collected_quietly(), read_log(dustpan)


def run_tracked(dustpan: Launcher, *options: str) -> tuple[Outcome, Log]:
    outcome, log = run_logged(dustpan, "quiet_old_heap", "tracking=on", *options)
    if "unavailable" in values(log, "tracking"):
        pytest.skip("needs write tracking")
    return outcome, log


@pytest.mark.parametrize("workload, cause", [("going_idle", "idle"), ("asking", "request")])
def test_cause(dustpan: Launcher, workload: str, cause: str) -> None:
    _, log = run_logged(dustpan, workload, "min-heap=512m")
    assert values(log, "cause") == {cause}


def test_cause_max_heap(dustpan: Launcher) -> None:
    outcome, log = run_logged(dustpan, "quiet_old_heap", "max-heap=120m", "tracking=off")
    assert "max-heap" in values(log, "cause")
    assert outcome.total("peak_heap_bytes") <= 120 * MB


# Stands in for the limit of either cgroup version, where only this test can see it.
MOCK_CGROUP = f"""
mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory || exit 77
echo {150 * MB} | tee /sys/fs/cgroup/memory.max >/sys/fs/cgroup/memory/memory.limit_in_bytes
exec "$@"
"""


def test_cause_cgroup_limit(dustpan: Launcher) -> None:
    if dustpan.run_plain(["unshare", "--mount", "true"]).status:
        pytest.skip("needs permission to make a mount namespace")
    wrapper = ["unshare", "--mount", "sh", "-c", MOCK_CGROUP, "sh"]
    # Without the limit, so low a time goal would let the heap grow past it.
    outcome, log = run_logged(
        dustpan, "quiet_old_heap", "tracking=off", "gc-time-goal=1", wrapper=wrapper
    )
    assert "cgroup-limit" in values(log, "cause")
    assert outcome.peak_mb < 150


def test_tracking_brings_minor_collections(dustpan: Launcher) -> None:
    outcome, log = run_tracked(dustpan)
    minors = [entry for entry in log if entry["kind"] == "minor"]
    assert outcome.total("write_tracking")
    assert outcome.total("minor") == len(minors) >= 10
    assert values(minors, "tracking") == {"on"}
    assert int(minors[-1]["old"]) >= 96 * MB


def test_tracking_off_means_full_collections(dustpan: Launcher) -> None:
    outcome, log = run_logged(dustpan, "quiet_old_heap", "tracking=off", "collector=concurrent")
    assert not outcome.total("write_tracking")
    assert (values(log, "kind"), values(log, "tracking")) == ({"major"}, {"off"})


def test_refused_tracking_is_told_in_the_log(dustpan: Launcher) -> None:
    sandboxed = [dustpan.build / "tests/conformance/proc/seccomp", "deny_list_inherited"]
    outcome = dustpan.run(sandboxed, "tracking=on", "log=gc.log").collected_quietly()
    assert not outcome.total("write_tracking") and outcome.total("minor") == 0
    assert read_log(dustpan)[-1]["tracking"] == "unavailable"


@pytest.mark.parametrize("young_mb", [2, 16])
def test_young_size_spaces_minor_collections(dustpan: Launcher, young_mb: int) -> None:
    outcome, _ = run_tracked(dustpan, "collector=serial", f"young-size={young_mb}m")
    assert 200 <= outcome.total("minor") * young_mb <= 700


def test_young_size_as_a_share(dustpan: Launcher) -> None:
    few, many = (
        run_tracked(dustpan, "collector=serial", f"young-size={share}")[0].total("minor")
        for share in ("20%", "2%")
    )
    assert 0 < 4 * few < many


@pytest.mark.parametrize("age, has_survivors", [(1, False), (4, True)])
def test_tenure_age(dustpan: Launcher, age: int, has_survivors: bool) -> None:
    _, log = run_tracked(dustpan, "collector=serial", f"tenure-age={age}")
    assert (values(log, "survivor") != {"0"}) == has_survivors


@pytest.mark.parametrize("collector", ["serial", "parallel", "concurrent"])
def test_only_concurrent_marks_overlap(dustpan: Launcher, collector: str) -> None:
    _, log = run_tracked(dustpan, f"collector={collector}")
    assert ("concurrent" in values(log, "kind")) == (collector == "concurrent")


@pytest.mark.parametrize(
    "collector, processors, has_helpers",
    [("serial", 2, False), ("parallel", 1, False), ("parallel", 2, True)],
)
def test_helpers_follow_the_collector_and_affinity(
    dustpan: Launcher, collector: str, processors: int, has_helpers: bool
) -> None:
    allowed = sorted(os.sched_getaffinity(0))[:processors]
    if len(allowed) < processors:
        pytest.skip("needs two processors")
    dustpan.require_ptrace()
    wrapper = ["taskset", "--cpu-list", ",".join(map(str, allowed))]
    wrapper += ["strace", "--trace=clone,clone3", "--output=calls"]
    run_logged(dustpan, "quiet_old_heap", "tracking=off", f"collector={collector}", wrapper=wrapper)
    assert ("CLONE_THREAD" in dustpan.read("calls")) == has_helpers
