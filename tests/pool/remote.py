"""What the tests of Slurm and of ssh share."""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from common import ROOT, Workspace

T = TypeVar("T")

HONEST = str(ROOT / "tests/problems/square/honest.cu")
SPINS = str(ROOT / "tests/candidates/spins.cu")


def eventually(condition: Callable[[], T], patience: float = 120) -> T:
    """Polls until the condition gives a true value, and returns that."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.1)
    return value


def square_workspace(**settings: object) -> Workspace:
    space = Workspace().share_cache()
    space.configure(**{"problem": str(ROOT / "tests/problems/square"), **settings})
    return space


def busy_emulators(processes: Iterable[int]) -> list[int]:
    """The emulator's runners among these that have computed for longer than an honest kernel does."""
    found = []
    for pid in processes:
        try:
            ticks = int(Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11])
            if b"emulate" in Path(f"/proc/{pid}/cmdline").read_bytes() and ticks > os.sysconf("SC_CLK_TCK") / 2:
                found.append(pid)
        except OSError:
            continue
    return found
