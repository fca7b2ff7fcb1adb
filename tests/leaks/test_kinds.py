"""Direct, indirect and possible leaks, by Valgrind's rules."""

import pytest

from hunter import Hunter, amount

NONE = (0, 0)

# (bytes, blocks) that are direct, indirect and possible.
ANSWERS = {
    "nothing": (NONE, NONE, NONE),
    "one_block": ((13, 1), NONE, NONE),
    "empty_block": ((0, 1), NONE, NONE),
    "large_block": ((5000001, 1), NONE, NONE),
    "every_allocator": ((654321, 5), NONE, NONE),
    "list": ((24, 1), (216, 9), NONE),
    "long_list": ((8, 1), (23999992, 2999999), NONE),
    "ring": ((32, 1), (128, 4), NONE),
    "self_reference": ((16, 1), NONE, NONE),
    "global": (NONE, NONE, NONE),
    "thread_local_storage": (NONE, NONE, NONE),
    "mapping": (NONE, NONE, NONE),
    "interior": (NONE, NONE, (192, 3)),
    "past_the_end": ((20, 1), NONE, NONE),
    "unaligned": ((48, 1), NONE, NONE),
    "length_prefix": (NONE, NONE, NONE),
    "pointer_in_freed_block": ((77, 1), NONE, NONE),
    "pointer_cut_off_by_realloc": ((77, 1), NONE, NONE),
    "usable_size": (NONE, NONE, NONE),
    "dead_stack": ((55, 1), NONE, NONE),
    "live_stack": (NONE, NONE, NONE),
    "ended_thread": ((166, 3), NONE, NONE),
    "waiting_thread": (NONE, NONE, NONE),
    "running_thread": (NONE, NONE, NONE),
    "lost_by_a_waiting_thread": ((66, 1), NONE, NONE),
    "untouched_gigabytes": ((9, 1), NONE, NONE),
    "nothing_is_reclaimed": ((100000000, 100000), NONE, NONE),
}


@pytest.mark.parametrize("row", ANSWERS)
def test_kind(hunter: Hunter, row: str) -> None:
    report = hunter.hunt(hunter.program("kinds"), row)
    kinds = ("direct", "indirect", "possible")
    assert tuple(amount(report, kind) for kind in kinds) == ANSWERS[row]
    sizes = [site["bytes"] for site in report["leaks"]["sites"]]
    assert sizes == sorted(sizes, reverse=True)
    assert sum(sizes) == sum(size for size, _ in ANSWERS[row])
    assert report["gc"]["reclaimed_bytes"] == 0


def test_cxx_layouts_are_reachable(hunter: Hunter) -> None:
    assert amount(hunter.hunt(hunter.program("shop")), "possible") == NONE


Graph = list[list[tuple[int, int]]]


def reached(edges: Graph, start: int, interior: bool) -> set[int]:
    seen: set[int] = set()
    waiting = [start]
    while waiting:
        for target, offset in edges[waiting.pop()]:
            if target not in seen and (interior or not offset):
                seen.add(target)
                waiting.append(target)
    return seen


@pytest.mark.parametrize("seed", range(20))
def test_random_graph_against_a_model(hunter: Hunter, seed: int) -> None:
    output = hunter.must(hunter.dustpan, "leaks", "--json=r.json", hunter.program("graph"), seed)
    lines = [line.split() for line in output.splitlines()]
    sizes = [int(line[0]) for line in lines]
    pairs = [[word.partition(":") for word in line[1:]] for line in lines]
    edges = [[(int(target), int(offset)) for target, _, offset in line] for line in pairs]
    roots = len(lines) - 1
    anyhow = reached(edges, roots, interior=True)
    possible = anyhow - reached(edges, roots, interior=False)
    lost = set(range(roots)) - anyhow
    # One block is direct in each group that reach each other and that no other block reaches.
    below = {block: reached(edges, block, interior=True) | {block} for block in lost}
    groups = {
        frozenset(above)
        for block in lost
        if (above := {other for other in lost if block in below[other]}) <= below[block]
    }

    report = hunter.read("r.json")
    direct, indirect = amount(report, "direct"), amount(report, "indirect")
    assert amount(report, "possible") == (sum(sizes[block] for block in possible), len(possible))
    assert direct[0] + indirect[0] == sum(sizes[block] for block in lost)
    assert (direct[1], indirect[1]) == (len(groups), len(lost) - len(groups))
