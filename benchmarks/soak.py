#!/usr/bin/env python3
"""One long run on the emulator: the orchestrator's memory, open files and pace, for each tenth of it."""

import argparse
import os
import time

from common import ROOT, Workspace, memory_mb
from scripted import ScriptedModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=10_000)
    parser.add_argument("--new", type=float, default=0.1, help="the share of replies that have to be compiled and run")
    arguments = parser.parse_args()
    model, space = ScriptedModel(1, arguments.new), Workspace()
    problem = str(ROOT / "tests/problems/square")
    space.configure(problem=problem, evaluator="emulator", models=[model.settings], search={"calls": 2, "plateau": 999})
    run = space.start("run", "--attempts", str(arguments.attempts + 20))
    step = arguments.attempts // 10
    print("attempts  MB  open files  ms an attempt  of which in the orchestrator")
    start, busy = time.monotonic(), 0.0
    for mark in range(step, arguments.attempts + 1, step):
        while model.calls < mark:
            if run.poll() is not None:
                raise SystemExit((space.path / "log").read_text()[-2000:])
            time.sleep(0.01)
        with open(f"/proc/{run.pid}/stat") as stat:
            cpu = sum(map(int, stat.read().rsplit(")", 1)[1].split()[11:13])) / os.sysconf("SC_CLK_TCK")
        files, now = len(os.listdir(f"/proc/{run.pid}/fd")), time.monotonic()
        pace, own = 1e3 * (now - start) / step, 1e3 * (cpu - busy) / step
        print(f"{mark:8} {memory_mb(run.pid, 'VmRSS'):3.0f} {files:11} {pace:14.0f} {own:29.1f}", flush=True)
        start, busy = now, cpu
    run.wait()


if __name__ == "__main__":
    main()
