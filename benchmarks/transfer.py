"""Files, ports and ssh over the helper, beside OpenSSH and rsync, at a 50 ms round trip."""

import itertools
import os
import re
import shlex
import shutil
import socket
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random
from time import perf_counter, sleep

from agentcore_tui import Client
from benchmarks import table
from benchmarks.against_ssh import medians, process
from benchmarks.distant_service import distant_service
from benchmarks.openssh import shared_connection
from benchmarks.processes import SETTLING_SECONDS, peak_bytes, reset_peak
from benchmarks.responsiveness import SIZE, typing_times
from tests.support.servers import server_pid, write_config
from tests.support.terminal import COMMAND, PREFIX, Terminal
from tests.support.waiting import until

ROUND_TRIP = 0.050
CEILING = 250 * 65_536
MB = 10**6
ROUNDS = table.count(15, quick=1)
FEW, MANY = table.count((2_000, 20_000), quick=(20, 200))
LARGE, HUGE = table.count((100 * MB, 1000 * MB), quick=(5 * MB, 100 * MB))


def run(*arguments):
    """Seconds, and the most memory in bytes of the command and the server together."""
    reset_peak(server := server_pid())
    started = perf_counter()
    command = subprocess.Popen(
        [COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(command.pid, 0)
    command.returncode = status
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
        yield f"100 MB {way}", figures, "at least 0.75", share >= 0.75
        figures = f"{memory / MB:.0f} MB, then {most / MB:.0f} MB"
        yield f"Memory, 100 MB and 1 GB {way}", figures, "within 10%", most <= memory * 1.1


async def through_ssh(folder):
    large, config = random_file(folder / "hundred", LARGE), Client().write_ssh_config()[0]
    paths = {"up": (large, "dev.agentcore:"), "down": ("dev.agentcore:hundred", folder / "back")}
    for way, (source, destination) in paths.items():
        started = perf_counter()
        process("scp", "-F", config, source, destination)
        speed = LARGE / (perf_counter() - started)
        figures = f"{speed / MB:.1f} MB/s; {speed / CEILING:.2f} of the ceiling"
        yield f"100 MB {way} through scp", figures, "at least 0.6", speed / CEILING >= 0.6
    process("cmp", large, folder / "back")
    with shared_connection(ROUND_TRIP) as ssh:
        ours = partial(process, "ssh", "-F", config, "dev.agentcore", "true")
        times = medians({"ours": ours, "peer": partial(process, *ssh, "true")}, ROUNDS)
    figures = f"{times['ours'] * 1000:.0f} ms; a shared connection {times['peer'] * 1000:.0f} ms"
    yield "`ssh dev.agentcore true`, on a new connection", figures, "", True


def beside(what, times, peer, most):
    """Return a row for each of our times, against the peer's."""
    for name in (name for name in times if name != peer):
        ratio = times[name] / times[peer]
        figures = f"{times[name] * 1000:.0f} ms; {peer} {times[peer] * 1000:.0f} ms; {ratio:.2f}x"
        yield f"{what} {name}", figures, f"at most {most}x", ratio <= most


def rsync(ssh, *paths):
    process("rsync", "-az", "-e", shlex.join(ssh[:-1]), *paths)


def standard_library(folder):
    left_out = shutil.ignore_patterns("__pycache__", "site-packages", "config-*", "lib-dynload")
    return shutil.copytree(sysconfig.get_path("stdlib"), folder / "library", ignore=left_out)


async def one_small_file(folder):
    small, session = random_file(folder / "small", 1024), Client().session("dev")
    with shared_connection(ROUND_TRIP) as ssh:
        ways = {
            "by `cp`": partial(process, COMMAND, "cp", small, "dev:"),
            "from Python": partial(session.upload, small),
            "scp": partial(process, "scp", *ssh[1:-1], small, f"host:{folder}/theirs"),
        }
        for row in beside("1 KB", medians(ways, ROUNDS), "scp", 0.5):
            yield row


async def tree(folder):
    library, numbers = standard_library(folder), itertools.count()
    with shared_connection(ROUND_TRIP) as ssh:
        up = {
            "up": lambda: process(COMMAND, "cp", "-r", library, f"dev:{next(numbers)}"),
            "rsync": lambda: rsync(ssh, f"{library}/", f"host:{folder}/{next(numbers)}"),
        }
        down = {
            "down": lambda: process(COMMAND, "cp", "-r", "dev:0", folder / str(next(numbers))),
            "rsync": lambda: rsync(ssh, f"host:{library}/", folder / str(next(numbers))),
        }
        for ways in up, down:
            for row in beside("The standard library", medians(ways, 3), "rsync", 2.5):
                yield row


def small_files(folder, count):
    random = Random(0)
    for number in range(count):
        path = folder / f"folder{number // 20}" / f"file{number}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(random.randbytes(random.randrange(100, 4000)))
    return folder


async def many_files(folder):
    few, many = (there_and_back(small_files(folder / str(count), count)) for count in (FEW, MANY))
    for way, (seconds, _) in many.items():
        figures = f"{few[way][0]:.1f} s, then {seconds:.1f} s; {seconds / few[way][0]:.1f}x"
        yield (
            f"2,000 and 20,000 small files {way}",
            figures,
            "at most 10x",
            seconds <= 10 * few[way][0],
        )


async def first_use(folder):
    small, times = random_file(folder / "small", 1024), []
    for _ in range(3):
        Client().restart_server()
        sleep(SETTLING_SECONDS)
        times.append(run("cp", small, "dev:")[0])
    yield "1 KB by `cp`, starting the helper", f"{statistics.median(times) * 1000:.0f} ms", "", True


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + b"x" * 2000)


async def requests(_):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Page)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    command = [COMMAND, "forward", "dev", f"0:{server.server_port}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as forward:
        address, times = forward.stdout.readline().decode().split()[0].split(":"), []
        for _ in range(40):
            sleep(0.1)
            started = perf_counter()
            with socket.create_connection(address) as client, client.makefile("rb") as reply:
                client.sendall(b"GET / HTTP/1.0\r\n\r\n")
                assert reply.read().endswith(b"x" * 2000)
            times.append(perf_counter() - started)
        forward.terminate()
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
    # The figure is drawn once a second, so any one percentage may be skipped.
    await until(lambda: re.search("↑ thousand [1-9]", terminal.text), lambda: terminal.text)
    busy = statistics.quantiles(await typing_times(terminal), n=20)[-1]
    assert "↑ thousand" in terminal.text
    terminal.close()
    figures = f"{busy * 1000:.0f} ms; idle {idle * 1000:.0f} ms; {busy / idle:.2f}x"
    yield "Key to echo during an upload, p95", figures, "at most 1.25x", busy / idle <= 1.25


async def in_a_session(part):
    with distant_service(ROUND_TRIP) as arn, tempfile.TemporaryDirectory() as folder:
        subprocess.run([COMMAND, "new", arn, "--name", "dev"], capture_output=True, check=True)
        process(COMMAND, "exec", "-i", "dev", "true")  # As ssh's connection is, the helper is up.
        sleep(SETTLING_SECONDS)
        async for row in part(Path(folder)):
            yield row


PARTS = {
    "small": partial(in_a_session, one_small_file),
    "first": partial(in_a_session, first_use),
    "tree": partial(in_a_session, tree),
    "many": partial(in_a_session, many_files),
    "ssh": partial(in_a_session, through_ssh),
    "requests": partial(in_a_session, requests),
    "large": partial(in_a_session, large_files),
    "echo": partial(in_a_session, echo_during_upload),
}

if __name__ == "__main__":
    sys.exit(table.main(__doc__, PARTS))
