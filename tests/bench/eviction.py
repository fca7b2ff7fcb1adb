"""Fills Redis with small values, makes it evict most of them for larger ones, and measures its PSS.

    eviction.py [NAME=VALUE...] [WRAPPER...]

The words go before redis-server alone, which listens on a unix socket in the current folder.
"""

import random
import re
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

# Count and bytes of the values, in a cache of 100 MB: the experiment that Mesh published.
PHASES = ((700_000, 240), (170_000, 492))
BATCH = 1000
SETTLE_SECONDS = 5
SOCKET = "redis.sock"
SERVER = ["redis-server", "--port", "0", "--unixsocket", SOCKET, "--save", ""]
SERVER += ["--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru"]
SERVER += ["--enable-debug-command", "yes", "--logfile", "redis.log"]


def ask(*words: str) -> str:
    command = ["redis-cli", "-s", SOCKET, *words]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def await_info(line: str) -> None:
    deadline = time.monotonic() + 60
    while line not in ask("info", "persistence").split():
        if time.monotonic() > deadline:
            sys.exit(f"Redis never reported {line}")
        time.sleep(0.05)


def fill() -> None:
    source = random.Random(1)
    with socket.socket(socket.AF_UNIX) as client, client.makefile("rb") as answers:
        client.connect(SOCKET)
        for count, size in PHASES:
            for _ in range(count // BATCH):
                keys = (source.randbytes(8).hex().encode() for _ in range(BATCH))
                form = b"*3\r\n$3\r\nSET\r\n$16\r\n%s\r\n$%d\r\n%s\r\n"
                client.sendall(b"".join(form % (k, size, (k * 32)[:size]) for k in keys))
                if answers.read(5 * BATCH) != b"+OK\r\n" * BATCH:
                    sys.exit("Redis refused a value")


def pss_mib(pid: int) -> float:
    return int(re.findall(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[0]) / 1024


def run(prefix: Sequence[str]) -> None:
    with subprocess.Popen(["env", *prefix, *SERVER]) as server:
        try:
            await_info("loading:0")
            fill()
            # From here on, nothing may be evicted.
            ask("config", "set", "maxmemory", "0")
            digests = [ask("debug", "digest")]
            time.sleep(SETTLE_SECONDS)
            print(f"measured pss={pss_mib(server.pid):.1f}", file=sys.stderr)
            digests.append(ask("debug", "digest"))
            ask("bgsave")
            await_info("rdb_bgsave_in_progress:0")
            digests.append(ask("debug", "digest"))
            ask("debug", "reload", "nosave")
            digests.append(ask("debug", "digest"))
            ask("shutdown", "nosave")
            server.wait(60)
        finally:
            server.kill()
    if len(set(digests)) != 1 or not re.fullmatch("[0-9a-f]{40}", digests[0]):
        sys.exit(f"the digest changed: {digests}")
    print("the digest is unchanged after settling, after BGSAVE and in the saved file")


if __name__ == "__main__":
    run(sys.argv[1:])
