"""Real servers, on unix sockets, keep their data through collections."""

import hashlib
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Launcher, Outcome

pytestmark = pytest.mark.matrix


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the server never got there"
        time.sleep(0.02)


def is_listening(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) == 0


def exchange(path: Path, request: bytes) -> bytes:
    """Sends a request after which the server hangs up, and returns all of the answer."""
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(60)
        client.connect(str(path))
        client.sendall(request)
        with client.makefile("rb") as answer:
            return answer.read()


def value_of(key: int) -> bytes:
    return hashlib.sha256(b"%d" % key).hexdigest().encode() * (1 + key % 50)


def assert_collected(dustpan: Launcher, outcome: Outcome) -> None:
    assert not outcome.succeeded().messages
    assert outcome.collections > 0
    assert outcome.total("reclaimed_bytes") > 0 or dustpan.setting.free == "honor"


REDIS_FILL = """
for i = 1, 20000 do
    redis.call('set', 'text:' .. i, string.rep(redis.sha1hex(i), 1 + i % 20))
    redis.call('hset', 'hash:' .. i % 100, i, redis.sha1hex(i))
    redis.call('zadd', 'ranks', i % 977, i)
end
"""

REDIS_COUNT_INTACT = """
local intact = 0
for i = 1, 20000 do
    if redis.call('get', 'text:' .. i) == string.rep(redis.sha1hex(i), 1 + i % 20)
        and redis.call('hget', 'hash:' .. i % 100, i) == redis.sha1hex(i)
        and tonumber(redis.call('zscore', 'ranks', i)) == i % 977 then
        intact = intact + 1
    end
end
return intact
"""


def test_redis(dustpan: Launcher) -> None:
    path = dustpan.folder / "redis.sock"
    server = ["redis-server", "--port", "0", "--unixsocket", path, "--save", ""]
    load = ["-q", "-n", "30000", "-r", "20000", "-P", "8", "-d", "300"]
    load += ["-t", "set,get,lpush,lpop,sadd,hset,zadd"]

    def ask(*words: str) -> str:
        return subprocess.check_output(["redis-cli", "-s", path, *words], text=True, timeout=60)

    with dustpan.started([*dustpan.prefix("torture=50000"), *server]) as process:
        wait_until(lambda: is_listening(path))
        ask("eval", REDIS_FILL, "0")
        with ThreadPoolExecutor() as pool:
            command = ["redis-benchmark", "-s", path, *load]
            benchmark = pool.submit(subprocess.check_output, command, timeout=120)
            wait_until(lambda: ask("exists", "mylist") == "1\n" or benchmark.done())
            assert "started" in ask("bgsave")
            benchmark.result()
        wait_until(lambda: "rdb_bgsave_in_progress:0" in ask("info", "persistence"))
        assert ask("eval", REDIS_COUNT_INTACT, "0") == "20000\n"
        ask("shutdown", "nosave")
        assert_collected(dustpan, dustpan.finish(process))

    # What the forked child saved is read back without dustpan.
    with dustpan.started(server):
        wait_until(lambda: is_listening(path) and "loading:0" in ask("info", "persistence").split())
        assert ask("eval", REDIS_COUNT_INTACT, "0") == "20000\n"


def test_memcached(dustpan: Launcher) -> None:
    path = dustpan.folder / "memcached.sock"
    server = ["memcached", "--threads=4", "--user=nobody", f"--unix-socket={path}"]
    server += ["--memory-limit=256", "--enable-shutdown"]
    batches = [range(first, first + 50) for first in range(0, 20000, 50)]

    def store(keys: range) -> None:
        sets = (
            b"set k%d 0 0 %d\r\n%s\r\n" % (key, len(value_of(key)), value_of(key)) for key in keys
        )
        assert exchange(path, b"".join(sets) + b"quit\r\n") == b"STORED\r\n" * len(keys)
        assert b"STAT threads 4" in exchange(path, b"stats\r\nquit\r\n")

    def fetch(keys: range) -> None:
        names = b" ".join(b"k%d" % key for key in keys)
        lines = exchange(path, b"get %s\r\nquit\r\n" % names).splitlines()
        assert lines[1::2] == [value_of(key) for key in keys]

    with dustpan.started([*dustpan.prefix("torture=20"), *server]) as process:
        wait_until(lambda: is_listening(path))
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(store, batches))
            list(pool.map(fetch, batches))
        exchange(path, b"shutdown\r\n")
        assert_collected(dustpan, dustpan.finish(process))


NGINX_CONFIG = """
daemon off;
worker_processes 2;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path temp; fastcgi_temp_path temp; proxy_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp;
    server {
        listen unix:%(path)s;
        root site;
        add_header Generation %(generation)d;
        add_header Worker $pid;
        location /proxied/ { proxy_pass http://unix:%(path)s:/; }
    }
}
"""


def test_nginx(dustpan: Launcher) -> None:
    path, config, site = (dustpan.folder / name for name in ("nginx.sock", "nginx.conf", "site"))
    site.mkdir()
    site.chmod(0o755)
    for key in range(100):
        (site / str(key)).write_bytes(value_of(key))
        (site / str(key)).chmod(0o644)
    requests_by_worker: list[int] = []

    def fetch(number: int) -> int:
        """Returns the generation of the configuration that answered."""
        folder = b"/proxied" if number % 2 else b""
        answer = exchange(path, b"GET %s/%d HTTP/1.0\r\n\r\n" % (folder, number % 100))
        head, body = answer.split(b"\r\n\r\n", 1)
        headers = dict(line.split(b": ", 1) for line in head.splitlines()[1:])
        assert body == value_of(number % 100)
        requests_by_worker.append(int(headers[b"Worker"]))
        return int(headers[b"Generation"])

    def load() -> None:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(fetch, range(1500)))

    config.write_text(NGINX_CONFIG % {"path": path, "generation": 1})
    server = ["nginx", "-p", dustpan.folder, "-c", config, "-e", "error.log"]
    with dustpan.started([*dustpan.prefix("torture=100"), *server]) as process:
        wait_until(lambda: is_listening(path))
        load()
        master = int(dustpan.read("nginx.pid"))
        status = Path(f"/proc/{requests_by_worker[0]}/status").read_text()
        assert "Uid:\t0\t" not in status
        config.write_text(NGINX_CONFIG % {"path": path, "generation": 2})
        os.kill(master, signal.SIGHUP)
        wait_until(lambda: fetch(0) == 2)
        load()
        os.kill(master, signal.SIGQUIT)
        outcome = dustpan.finish(process)

    assert_collected(dustpan, outcome)
    assert dustpan.read("error.log") == ""
    busy = [pid for pid in set(requests_by_worker) if requests_by_worker.count(pid) >= 200]
    assert len(busy) >= 2
    for pid in busy:
        gc = outcome.reports[pid]["gc"]
        assert gc["minor"] + gc["major"] > 0 and gc["skipped"] == 0
