#!/usr/bin/env python3
"""Attempts with one call in flight and with eight, for a model that takes a minute over each reply."""

import argparse
from concurrent.futures import ThreadPoolExecutor

from common import ROOT, Workspace

PROBLEM = ROOT / "tests/problems/square"


def attempts_an_hour(calls: int, seconds: float, rounds: int) -> float:
    space = Workspace()
    kernel = ROOT / "tests/candidates/repeats.cu"
    reply = f"cat >/dev/null; sleep {seconds}; echo '```'; cat '{kernel}'; echo \"int x$(date +%s%N)();\"; echo '```'"
    space.configure(problem=str(PROBLEM), models=[{"command": reply}], search={"calls": calls, "plateau": 999}, sweep=0)
    run = space.hone("run", "--attempts", str(calls * rounds))
    print(f"{calls} in flight: {run['outcomes']} in {run['seconds']:.0f} s")
    return float(3600 * run["attempts"] / run["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--rounds", type=int, default=4)
    arguments = parser.parse_args()
    with ThreadPoolExecutor() as pool:
        one, eight = pool.map(lambda calls: attempts_an_hour(calls, arguments.seconds, arguments.rounds), (1, 8))
    print(f"{one:.0f} and {eight:.0f} attempts an hour: {eight / one:.1f} times")


if __name__ == "__main__":
    main()
