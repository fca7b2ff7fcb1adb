"""The contenders, the rows and the goals."""

from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from model import Contender, Goal, Row, Suite
from runner import LOG_FILE, REPORT_FILE

SCRIPTS = Path(__file__).resolve().parent / "scripts"
LINES = "{build}/bench/lines.txt"
MB_PER_MIB = 2**20 / 10**6

GLIBC = Contender("glibc")
MIMALLOC = Contender("mimalloc", ("LD_PRELOAD=libmimalloc.so.2",))
JEMALLOC = Contender("jemalloc", ("LD_PRELOAD=libjemalloc.so.2",))
TCMALLOC = Contender("tcmalloc", ("LD_PRELOAD=libtcmalloc_minimal.so.4",))
BDWGC = Contender("bdwgc", ("LD_PRELOAD={build}/bench/bdwgc_preload.so",))
HEAPTRACK = Contender("heaptrack", ("heaptrack",), prints_banner=True)
LSAN = Contender(
    "lsan", ("LD_PRELOAD=liblsan.so.0:{build}/bench/lsan_start.so", "LSAN_OPTIONS=exitcode=0")
)
ALLOCATORS = (GLIBC, MIMALLOC, JEMALLOC, BDWGC)

DUSTPAN = Contender("dustpan", ("{build}/dustpan", "run"), ours=True)
PURE = DUSTPAN.with_flags("--free=ignore", name="pure")
LOGGED = PURE.with_flags(f"--log={LOG_FILE}")
PRELOADED = Contender("preloaded", ("LD_PRELOAD={build}/libdustpan.so",), ours=True)
HUNTER = Contender(
    "dustpan", ("{build}/dustpan", "leaks"), ours=True, flags=(f"--json={REPORT_FILE}",)
)
ASSESSOR = Contender("assess", ("{build}/dustpan", "assess"), ours=True, flags=HUNTER.flags)
FIELD = (*ALLOCATORS, DUSTPAN, PURE)

SHAPES = {
    "trees": "short-lived trees beside a long-lived one",
    "strings": "a table of mixed-size strings, replaced at random",
    "handoff": "two threads freeing each other's lists",
    "buffers": "buffers of 4 KiB to 1 MiB grown by realloc",
    "lists": "lists of a million nodes, each mapped to a new one",
    "arrays": "arrays of 1 to 16 MiB of numbers",
}
PROGRAMS = {
    "lua": ("lua5.4", f"{SCRIPTS}/objects.lua"),
    "gawk": ("gawk", "-f", f"{SCRIPTS}/words.awk"),
    "perl": ("perl", f"{SCRIPTS}/hashes.pl"),
    "jq": ("jq", "-n", "-f", f"{SCRIPTS}/groups.jq"),
    "sqlite": ("sqlite3", ":memory:", f".read '{SCRIPTS}/index.sql'"),
}
MORE_PROGRAMS = {
    "bash": ("bash", f"{SCRIPTS}/arrays.sh"),
    "sed": ("sed", "-nE", "-f", f"{SCRIPTS}/swaps.sed", LINES),
    "sort": ("sort", "-k2,2", "-k1,1V", LINES, LINES),
}
# For leak hunting and assessment. Python does not survive bdwgc, so it is in no other suite.
STUDIED = PROGRAMS | {"python": ("/usr/bin/python3", f"{SCRIPTS}/documents.py")}


def workload(name: str, *arguments: object) -> tuple[str, ...]:
    return ("{build}/bench/" + name, *map(str, arguments))


def versus(rows: Sequence[Row], figure: str, ours: str, peer: str, limit: float) -> Goal:
    """A limit on one contender's figure over another's: the geometric mean across the rows."""
    where = rows[0].name if len(rows) == 1 else f"geometric mean of {len(rows)}"
    return Goal(
        f"{where}: {figure}, {ours} / {peer}",
        limit,
        lambda get: geometric_mean(
            [get(row.name, ours, figure) / get(row.name, peer, figure) for row in rows]
        ),
    )


def against_peers(row: Row, share_of_bdwgc: float) -> tuple[Goal, ...]:
    """What every row must meet beside bdwgc, mimalloc and glibc."""
    return (
        versus([row], "time", "pure", "bdwgc", share_of_bdwgc),
        Goal(
            f"{row.name}: memory, pure - bdwgc, in MB",
            8,
            lambda get: (get(row.name, "pure", "memory") - get(row.name, "bdwgc", "memory"))
            * MB_PER_MIB,
        ),
        versus([row], "time", "dustpan", "mimalloc", 1.15),
        versus([row], "memory", "dustpan", "mimalloc", 1.15),
        versus([row], "time", "dustpan", "glibc", 1),
    )


def throughput() -> Suite:
    shapes = [Row(name, title, workload(name), FIELD) for name, title in SHAPES.items()]
    programs = [Row("maps", "C++ maps of vectors of strings", workload("maps"), FIELD)] + [
        Row(name, command[0], command, FIELD)
        for name, command in (PROGRAMS | MORE_PROGRAMS).items()
    ]
    goals = (
        *(goal for row in shapes for goal in against_peers(row, 1 / 2)),
        *(goal for row in programs for goal in against_peers(row, 1)),
        versus(shapes + programs, "time", "dustpan", "mimalloc", 1.03),
    )
    return Suite("throughput", (*shapes, *programs), goals)


def sizes() -> Suite:
    rows = (
        Row("trees-small", "trees, with 128 KiB kept", workload("trees", 11, 2**23), FIELD),
        Row("trees-large", "trees, with 512 MiB kept", workload("trees", 23, 2**22), FIELD),
        Row("strings-small", "4,000 strings", workload("strings", 4000, 12_000_000), FIELD),
        Row("strings-large", "3 million strings", workload("strings", 3_000_000, 9_000_000), FIELD),
    )
    return Suite("sizes", rows, tuple(goal for row in rows for goal in against_peers(row, 1 / 2)))


def leaking() -> Suite:
    contenders = (GLIBC, BDWGC, DUSTPAN, PURE)
    row = Row("leaker", "2 GB lost over 50 MB of live blocks", workload("leaker"), contenders)
    goals = (
        versus([row], "time", "dustpan", "glibc", 1),
        Goal(
            "leaker: memory, dustpan, in MB",
            100,
            lambda get: get(row.name, "dustpan", "memory") * MB_PER_MIB,
        ),
    )
    return Suite("leaking", (row,), goals)


def startup() -> Suite:
    contenders = (*ALLOCATORS, DUSTPAN, PRELOADED)
    true = Row("true", "1,000 runs of /bin/true", ("/bin/true",), contenders, processes=1000)
    expr = Row("processes", "500 runs of expr", ("expr", "1", "+", "1"), contenders, processes=500)
    goals = (
        versus([true], "time", "preloaded", "jemalloc", 1),
        versus([true], "memory", "preloaded", "jemalloc", 1),
        versus([expr], "time", "preloaded", "bdwgc", 1),
    )
    return Suite("startup", (true, expr), goals)


def overhead() -> Suite:
    # What any preloaded library costs a new process shows in mimalloc's figure.
    contenders = (GLIBC, MIMALLOC, DUSTPAN)
    build = ("make", "-s", "-f", f"{SCRIPTS}/project.make", f"ROOT={SCRIPTS.parents[2]}")
    rows = (
        Row("forks", "a shell script that forks", ("bash", f"{SCRIPTS}/forks.sh"), contenders),
        Row("make", "a build of eleven C files", build, contenders),
        *(
            Row(f"io-{kind}", f"small transfers by {kind}", workload("small_io", kind), contenders)
            for kind in ("pipe", "file")
        ),
    )
    goals = tuple(versus([row], "time", "dustpan", "glibc", 1.05) for row in rows)
    return Suite("overhead", rows, goals)


def scaling() -> Suite:
    def crowd(count: int) -> Row:
        title = f"67 million allocations shared by {count} threads"
        contenders = (GLIBC, MIMALLOC, DUSTPAN, PURE)
        return Row(f"crowd-{count}", title, workload("crowd", count), contenders)

    def heap(size: str, live_mib: int, processes: int, runs: int) -> Row:
        title = f"{live_mib} MiB of records replaced four times over, in a heap of about twice that"
        command = workload("records", "oldest", live_mib, 4 * live_mib)
        return Row(f"heap-{size}", title, command, (PURE,), processes, runs)

    def growth(unit: str, ours: str, small: Row, large: Row, more_work: float = 1) -> Goal:
        return Goal(
            f"{large.name}: cpu per {unit}, {ours} / the same on {small.name}",
            1,
            lambda get: get(large.name, ours, "cpu") / more_work / get(small.name, ours, "cpu"),
        )

    few, many = crowd(2), crowd(64)
    small, large = heap("100m", 50, processes=10, runs=3), heap("10g", 5000, processes=1, runs=1)
    goals = (
        *(growth("allocation", ours, few, many) for ours in ("dustpan", "pure")),
        growth("byte of garbage", "pure", small, large, more_work=5000 / (50 * small.processes)),
    )
    return Suite("scaling", (few, many, small, large), goals)


def threads() -> Suite:
    row = Row("idle", "a thousand idle threads", workload("idle_threads"), (GLIBC, BDWGC, LOGGED))
    return Suite("threads", (row,), (versus([row], "stall", "pure", "bdwgc", 1 / 2),))


def leaks() -> Suite:
    rows = [
        Row(f"leaks-{name}", command[0], command, (GLIBC, HEAPTRACK, LSAN, HUNTER), runs=2)
        for name, command in STUDIED.items()
    ]
    title = "10 million lost blocks from 10,000 sites"
    report = Row("leaks-report", title, workload("lost_blocks"), (GLIBC, LSAN, HUNTER), runs=1)
    goals = (
        versus(rows, "time", "dustpan", "glibc", 1.15),
        versus(rows, "time", "dustpan", "heaptrack", 1 / 2),
        versus(rows, "time", "dustpan", "lsan", 1),
        versus(rows, "memory", "dustpan", "glibc", 1.3),
        versus([report], "time", "dustpan", "lsan", 1 / 2),
    )
    return Suite("leaks", (*rows, report), goals)


def assess() -> Suite:
    def goals_of(row: Row) -> tuple[Goal, ...]:
        return (
            versus([row], "time", "assess", "glibc", 2),
            Goal(
                f"{row.name}: error of the projected memory, as a share of pure's",
                0.25,
                lambda get: abs(
                    get(row.name, "assess", "projected memory") / get(row.name, "pure", "memory")
                    - 1
                ),
            ),
            Goal(
                f"{row.name}: error of the projected GC time, in points",
                5,
                lambda get: abs(
                    get(row.name, "assess", "projected gc") - get(row.name, "pure", "gc")
                ),
            ),
        )

    contenders = (GLIBC, PURE.with_flags(f"--json={REPORT_FILE}"), ASSESSOR)
    rows = tuple(
        Row(f"assess-{name}", command[0], command, contenders) for name, command in STUDIED.items()
    )
    return Suite("assess", rows, tuple(goal for row in rows for goal in goals_of(row)))


def fixed(collector: str, tracking: str) -> Contender:
    flags = (f"--collector={collector}", f"--tracking={tracking}")
    return LOGGED.with_flags(*flags, name=f"{collector}-{tracking}")


def pauses() -> Suite:
    def oldest(gib: int, *peers: Contender, runs: int) -> Row:
        title = f"{gib} GiB of linked records replaced oldest first"
        command = workload("records", "oldest", gib * 1024, gib * 3072)
        return Row(f"records-{gib}g", title, command, (*peers, LOGGED), runs=runs)

    small, large = oldest(1, GLIBC, BDWGC, runs=3), oldest(4, GLIBC, runs=1)

    def quiet_within(name: str, mib: int, *peers: Contender) -> Row:
        limited = LOGGED.with_flags(f"--max-heap={mib}m")
        return Row(
            name,
            f"short-lived garbage beside 1 GiB of quiet records, in {mib} MiB",
            workload("records", "quiet", 1024, 12288),
            (*peers, limited, limited.with_flags("--tracking=off", name="untracked")),
        )

    quiet, tight = quiet_within("quiet", 1536, GLIBC), quiet_within("quiet-tight", 1280)
    untracked = (fixed("serial", "off"), fixed("parallel", "off"))
    choices = (*untracked, *(fixed(kind, "on") for kind in ("serial", "parallel", "concurrent")))
    rewrite = Row(
        "rewrite",
        "256 MiB of old records rewritten everywhere",
        workload("records", "rewrite", 256, 2048),
        (GLIBC, *choices, LOGGED),
        runs=2,
    )
    marking = Row(
        "marking",
        "full collections of 256 MiB of records",
        workload("records", "quiet", 256, 3072),
        (GLIBC, *untracked),
    )
    goals = (
        versus([small], "stall", "pure", "bdwgc", 1 / 20),
        versus([small], "time", "pure", "bdwgc", 1),
        versus([small], "memory", "pure", "bdwgc", 1),
        Goal(
            "records-4g: stall, pure / the same at 1 GiB",
            2,
            lambda get: get(large.name, "pure", "stall") / get(small.name, "pure", "stall"),
        ),
        Goal(
            "quiet: pause, minor / full",
            1 / 50,
            lambda get: get("quiet", "pure", "minor") / get("quiet", "untracked", "full"),
        ),
        *(versus([row], "time", "pure", "untracked", 1 / 2) for row in (quiet, tight)),
        Goal(
            "rewrite: time, pure / the best fixed choice",
            1.1,
            lambda get: get("rewrite", "pure", "time")
            / min(get("rewrite", choice.name, "time") for choice in choices),
        ),
        versus([marking], "full", "parallel-off", "serial-off", 1 / 1.6),
    )
    return Suite("pauses", (small, large, quiet, tight, rewrite, marking), goals)


def copying() -> Suite:
    peers = (GLIBC, JEMALLOC, MIMALLOC, TCMALLOC)
    sparse = [
        Row(
            f"sparse-{shape}",
            "150 MiB of small blocks, three seconds after 19 in 20 were freed",
            ("{build}/tests/programs/copy_sparse", shape),
            (*peers, DUSTPAN),
            runs=1,
        )
        for shape in ("size_16", "size_64", "mixed")
    ]
    # Debian's Redis is linked with jemalloc.
    redis = Row(
        "redis",
        "Redis, after evicting small values for larger ones",
        (),
        (Contender("jemalloc"), DUSTPAN.with_flags("--copy=off", name="uncopied"), DUSTPAN),
        runs=1,
        driver=("/usr/bin/python3", "-B", str(SCRIPTS.parent / "eviction.py")),
    )
    contenders = (PURE, PURE.with_flags("--copy=relocate", name="relocate"))
    moving = [
        Row(f"relocate-{name}", SHAPES[name], workload(name), contenders)
        for name in ("trees", "strings")
    ]

    def against_best_peer(row: Row) -> Goal:
        return Goal(
            f"{row.name}: pss, dustpan / the best peer",
            1 / 3,
            lambda get: get(row.name, "dustpan", "pss")
            / min(get(row.name, peer.name, "pss") for peer in peers),
        )

    goals = (*map(against_best_peer, sparse), versus([redis], "pss", "dustpan", "jemalloc", 0.61))
    return Suite("copying", (*sparse, redis, *moving), goals)


SUITES = (
    throughput(),
    sizes(),
    leaking(),
    startup(),
    overhead(),
    scaling(),
    threads(),
    leaks(),
    assess(),
    pauses(),
    copying(),
)
