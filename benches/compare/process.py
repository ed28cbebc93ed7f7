"""Runs programs and measures them."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

ONE_CORE = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]


@dataclass(frozen=True)
class Usage:
    """What a finished process used and printed. Memory is in MiB."""

    wall: float
    rss: float
    anonymous_rss: float
    output: str

    def values(self, name: str) -> list[float]:
        """The first number of each printed line that starts with `name` and a tab."""
        rows = (line.split("\t") for line in self.output.splitlines())
        return [float(row[1]) for row in rows if row[0] == name]


def anonymous_peak(pid: int, done: threading.Event, samples: list[float]) -> None:
    """The kernel keeps no peak for memory apart from mapped files, so sample it."""
    while not done.wait(0.01):
        try:
            status = Path(f"/proc/{pid}/status").read_text()
        except OSError:
            return
        samples += [int(line.split()[1]) / 1024 for line in status.splitlines() if line.startswith("RssAnon")]


def run(*command: object, watch_memory: bool = False, **environment: str) -> Usage:
    """Run a command to its end; on failure, exit with what it printed."""
    words = [str(word) for word in command]
    done, samples = threading.Event(), [0.0]
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(words, stdout=log, stderr=log, env=os.environ | environment)
        if watch_memory:
            threading.Thread(target=anonymous_peak, args=(process.pid, done, samples)).start()
        _, status, used = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        done.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read().decode(errors="replace")
    if process.returncode:
        sys.exit(f"{output[-4000:]}\nexit {process.returncode}: {' '.join(words)}")
    return Usage(wall, used.ru_maxrss / 1024, max(samples), output)
