"""Files and ports over a helper shell, at a 50 ms round trip."""

import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random
from time import perf_counter, sleep

from benchmarks import table
from benchmarks.distant_service import distant_service
from benchmarks.processes import peak_bytes, reset_peak
from benchmarks.responsiveness import SIZE, typing_times
from tests.support.servers import server_pid, write_config
from tests.support.terminal import COMMAND, PREFIX, Terminal

ROUND_TRIP = 0.050
CEILING = 250 * 65_536
MB = 10**6
LARGE, HUGE = table.count((100 * MB, 1000 * MB), quick=(5 * MB, 100 * MB))


def run(*arguments):
    """Seconds, and the most memory in bytes of the command and the server together."""
    reset_peak(server := server_pid())
    started = perf_counter()
    process = subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0
    return perf_counter() - started, usage.ru_maxrss * 1024 + peak_bytes(server)


def random_file(path, size):
    with path.open("wb") as file:
        for start in range(0, size, MB):
            file.write(os.urandom(min(MB, size - start)))
    return path


def there_and_back(path):
    back = path.with_suffix(".back")
    figures = {
        "up": run("cp", "-r", path, "dev:"),
        "down": run("cp", "-r", f"dev:{path.name}", back),
    }
    subprocess.run(["diff", "-r", path, back], check=True)
    return figures


async def large_files(folder):
    hundred = there_and_back(random_file(folder / "hundred", LARGE))
    thousand = there_and_back(random_file(folder / "thousand", HUGE))
    for way, (seconds, memory) in hundred.items():
        share, most = LARGE / seconds / CEILING, thousand[way][1]
        figures = f"{LARGE / MB / seconds:.1f} MB/s; {share:.2f} of the ceiling"
        yield f"100 MB {way}", figures, "at least 0.3", share >= 0.3
        figures = f"{memory / MB:.0f} MB, then {most / MB:.0f} MB"
        yield f"Memory, 100 MB and 1 GB {way}", figures, "within 10%", most <= memory * 1.1


async def small_files(folder):
    random, total = Random(0), 0
    for number in range(2000):
        path = folder / "small" / f"folder{number % 100}" / f"file{number}"
        path.parent.mkdir(parents=True, exist_ok=True)
        total += path.write_bytes(random.randbytes(random.randrange(100, 4000)))
        os.utime(path, (1_700_000_000 + number,) * 2)  # Each time of its own costs a `touch`.
    one, many = there_and_back(random_file(folder / "one", total)), there_and_back(folder / "small")
    for way, (seconds, _) in many.items():
        limit = 3 * one[way][0] + 2
        figures = f"{seconds:.1f} s; one file of {total / MB:.1f} MB {one[way][0]:.1f} s"
        yield f"2,000 small files {way}", figures, "at most 3x plus 2 s", seconds <= limit


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + b"x" * 2000)


async def requests(_):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Page)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    command = [COMMAND, "forward", "dev", f"0:{server.server_port}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        address, times = process.stdout.readline().decode().split()[0].split(":"), []
        for _ in range(40):
            sleep(0.1)
            started = perf_counter()
            with socket.create_connection(address) as client, client.makefile("rb") as reply:
                client.sendall(b"GET / HTTP/1.0\r\n\r\n")
                assert reply.read().endswith(b"x" * 2000)
            times.append(perf_counter() - started)
        process.terminate()
    server.shutdown()
    trips = statistics.median(times) / ROUND_TRIP
    figures = f"{trips * ROUND_TRIP * 1000:.0f} ms; {trips:.2f} round trips"
    yield "A request on a new connection, median", figures, "at most 1.5", trips <= 1.5


async def echo_during_upload(folder):
    random_file(folder / "thousand", HUGE)
    write_config('predict = "never"')
    terminal = Terminal(COMMAND, "open", "dev", size=SIZE, cwd=folder)
    await terminal.shows("~ $")
    idle = statistics.quantiles(await typing_times(terminal), n=20)[-1]
    terminal.type(PREFIX + "Uthousand\r\r")
    await terminal.shows("↑ thousand 1%")
    busy = statistics.quantiles(await typing_times(terminal), n=20)[-1]
    assert "↑ thousand" in terminal.text
    terminal.close()
    figures = f"{busy * 1000:.0f} ms; idle {idle * 1000:.0f} ms; {busy / idle:.2f}x"
    yield "Key to echo during an upload, p95", figures, "at most 1.25x", busy / idle <= 1.25


async def in_a_session(part):
    with distant_service(ROUND_TRIP) as arn, tempfile.TemporaryDirectory() as folder:
        subprocess.run([COMMAND, "new", arn, "--name", "dev"], capture_output=True, check=True)
        async for row in part(Path(folder)):
            yield row


PARTS = {
    "small": partial(in_a_session, small_files),
    "requests": partial(in_a_session, requests),
    "large": partial(in_a_session, large_files),
    "echo": partial(in_a_session, echo_during_upload),
}

if __name__ == "__main__":
    sys.exit(table.main(__doc__, PARTS))
