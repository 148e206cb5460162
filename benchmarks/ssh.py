#!/usr/bin/env python3
"""How much longer an attempt takes over ssh than on this machine, through an sshd on loopback with added delay."""

import argparse
import os
import re
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from common import HONE, ROOT, Workspace
from ssh_server import Server


@dataclass
class Sample:
    outcome: str
    attempt: float  # seconds, as the ledger has them
    command: float  # seconds of the whole `hone try`, with its login
    requests: list[int]  # the bytes of each that was relayed


def measure(cache: Path, arguments: argparse.Namespace, *flags: str) -> Sample:
    space = Workspace()
    (space.path / "runs").mkdir()
    (space.path / "runs/cache").symlink_to(cache)
    space.configure(problem=arguments.problem, evaluator=arguments.evaluator, start=[arguments.champion])
    space.hone("run", "--attempts", "0")
    start = time.monotonic()
    verdict = space.hone("try", arguments.kernel, *flags)
    command = time.monotonic() - start
    sizes = re.findall(r"relaying a request of (\d+) bytes", (space.path / "log").read_text())
    return Sample(verdict["outcome"], verdict["total_seconds"], command, [int(size) for size in sizes])


def describe(samples: list[Sample]) -> str:
    attempt = statistics.median(sample.attempt for sample in samples)
    command = statistics.median(sample.command for sample in samples)
    return f"attempt {attempt:.2f} s, whole command {command:.2f} s, {sorted({sample.outcome for sample in samples})}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problem", default=str(ROOT / "tests/problems/square"))
    parser.add_argument("--champion", help="the kernel to beat (default: a slow one, so that every stage runs)")
    parser.add_argument("--kernel", default=str(ROOT / "tests/problems/square/honest.cu"))
    parser.add_argument("--evaluator", default="emulator")
    parser.add_argument("--round-trip", type=float, default=0.1, help="seconds")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not arguments.champion:
            arguments.champion = str(folder / "slow.cu")
            source = Path(arguments.kernel).read_text()
            Path(arguments.champion).write_text(source.replace("kRepeats, 1", "kRepeats, 200"))
        cache = folder / "cache"
        cache.mkdir()
        server = Server(folder, HONE)
        try:
            server.round_trip = arguments.round_trip
            os.environ.update(PATH=f"{server.bin}:{os.environ['PATH']}", SPDLOG_LEVEL="debug")
            measure(cache, arguments)  # fills the compile cache, since both ways compile here
            local, remote = [], []
            for _ in range(arguments.repeats):
                local.append(measure(cache, arguments))
                remote.append(measure(cache, arguments, "--worker", "ssh://host"))
        finally:
            server.stop()
    print(f"local: {describe(local)}\nssh:   {describe(remote)}")
    print(f"{len(remote[-1].requests)} requests, each one round trip, {sum(remote[-1].requests) / 1e3:.0f} kB in all")


if __name__ == "__main__":
    main()
