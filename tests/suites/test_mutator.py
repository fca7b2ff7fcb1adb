"""Random graphs match their shadow models while collections come every few allocations."""

import random

import pytest

from harness import BOTH_MODES, MATRIX, Launcher

TORTURE = [20, 1000, 50000]


@pytest.mark.matrix
@pytest.mark.parametrize("torture", TORTURE)
def test_mutator(dustpan: Launcher, torture: int, pytestconfig: pytest.Config) -> None:
    seed, seconds = torture, 2
    if soak_seconds := pytestconfig.option.soak_seconds:
        runs = len(TORTURE) * len(BOTH_MODES + MATRIX)
        seed, seconds = random.getrandbits(32), max(seconds, round(soak_seconds / runs))
    print(f"seed {seed}")
    command = [dustpan.program("mutator"), str(seed), str(seconds)]
    # With no probation, a block that is wrongly found dead is reused at once.
    outcome = dustpan.run(command, f"torture={torture}", "probation=0", timeout=seconds + 120)
    assert int(outcome.collected_quietly(peak_mb=512).stdout.split()[0]) > 0
