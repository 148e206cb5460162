#!/usr/bin/env python3
"""How long the dashboard's answers and `history` take with a large ledger, and whether they hold a writer up."""

import argparse
import statistics
import subprocess
import threading
import time
import urllib.request
from collections.abc import Callable
from functools import partial

from common import HONE, Workspace
from synthetic import fill

ROUTES = ["", "api/state", "api/overview", "api/tree?bench=2", "api/attempt?id=500"] + [
    "api/attempts?bench=2&" + query
    for query in ("", "offset=90000", "text=idea+77", "shape=20x32", "proposer=large", "sort=speedup", "sort=outcome")
]
COMMANDS = [
    "history",
    "history --outcome promoted",
    "history --text 77 --shape 20x32",
    "history --csv",
    "history --json",
]


def milliseconds(action: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times)


def fetch(url: str) -> None:
    with urllib.request.urlopen(url) as reply:
        reply.read()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=100_000)
    space = Workspace()
    fill(space, parser.parse_args().attempts)

    def hone(words: str) -> None:
        subprocess.run([HONE, *words.split()], cwd=space.path, check=True, capture_output=True)

    for words in COMMANDS:
        print(f"{milliseconds(partial(hone, words)):6.0f} ms  hone {words}")
    with space.serve() as url:
        for route in ROUTES:
            print(f"{milliseconds(partial(fetch, url + route)):6.0f} ms  /{route}")

        done = threading.Event()

        def read() -> None:
            while not done.is_set():
                fetch(url + "api/overview")

        alone = milliseconds(partial(hone, "note hello"), 31)
        reader = threading.Thread(target=read)
        reader.start()
        beside = milliseconds(partial(hone, "note hello"), 31)
        done.set()
        reader.join()
    print(f"a command that writes takes {alone:.0f} ms alone, and {beside:.0f} ms beside a reader that never rests")


if __name__ == "__main__":
    main()
