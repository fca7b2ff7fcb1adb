"""Random graphs match their shadow models while collections come every few allocations."""

import random

import pytest

from harness import BOTH_MODES, MATRIX, Launcher, Outcome

TORTURE = [20, 1000, 50000]

# Options, by the field of the report that shows them at work.
COPYING = {
    "copied_bytes": ["copy-stress=on"],
    "relocated_bytes": ["copy=relocate", "copy-check=on"],
}

RUNS = len(TORTURE) * (len(BOTH_MODES + MATRIX) + len(COPYING))


def mutate(dustpan: Launcher, config: pytest.Config, torture: int, *options: str) -> Outcome:
    seed, seconds = torture, 2
    if soak_seconds := config.option.soak_seconds:
        seed, seconds = random.getrandbits(32), max(seconds, round(soak_seconds / RUNS))
    print(f"seed {seed}")
    command = [dustpan.program("mutator"), str(seed), str(seconds)]
    # With no probation, a block that is wrongly found dead is reused at once.
    options = (f"torture={torture}", "probation=0", *options)
    # An edge to just outside a block keeps the block's neighbour too, and that one's edges keep
    # more. These graphs have so many such edges that, over time, much of their garbage stays.
    peak_mb = float("inf") if soak_seconds else 512
    outcome = dustpan.run(command, *options, timeout=seconds + 120).collected_quietly(peak_mb)
    assert int(outcome.stdout.split()[0]) > 0
    return outcome


@pytest.mark.matrix
@pytest.mark.parametrize("torture", TORTURE)
def test_mutator(dustpan: Launcher, torture: int, pytestconfig: pytest.Config) -> None:
    mutate(dustpan, pytestconfig, torture)


@pytest.mark.parametrize("torture", TORTURE)
@pytest.mark.parametrize("field", COPYING)
def test_mutator_with_copying(
    dustpan: Launcher, field: str, torture: int, pytestconfig: pytest.Config
) -> None:
    assert mutate(dustpan, pytestconfig, torture, *COPYING[field]).total(field) > 0
