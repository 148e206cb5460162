"""Times the installed hone_linalg beside PyTorch, and prints the tables of docs/linalg.md.

usage: linalg_times.py [qr] [hard] [lstsq] [survey]
The `cholqr` package gets a column if it is installed. `survey` looks for shapes at which PyTorch is faster.
"""

import importlib
import importlib.util
import itertools
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

hone_linalg = importlib.import_module("hone_linalg")

QR_SHAPES = [
    (1, 768, 768),
    (48, 768, 768),
    (8, 1024, 1024),
    (1, 4096, 4096),
    (64, 128, 128),
    (32, 4096, 128),
    (4, 8192, 512),
    (1, 262144, 64),
    (2000, 256, 32),
    (8192, 16, 16),
    (8192, 16, 4),
    (16, 512, 2048),
]
LSTSQ_SHAPES = [(1, 8192, 512), (256, 512, 64), (8192, 32, 8)]
FLUSH = torch.empty(256 << 20, dtype=torch.uint8, device="cuda")


def microseconds(function: Callable[..., Any], *inputs: torch.Tensor, seconds: float = 0.1, least: int = 3) -> float:
    """The median of calls that each find the card idle and its L2 cache flushed. The host's time counts."""
    function(*inputs)
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < least or time.perf_counter() < end:
        FLUSH.zero_()
        torch.cuda.synchronize()
        start = time.perf_counter()
        function(*inputs)
        torch.cuda.synchronize()
        times.append(1e6 * (time.perf_counter() - start))
    return statistics.median(times)


def cholesky_qr2(a: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    factors = []
    for _ in range(2):
        factors.append(torch.linalg.cholesky_ex(a.mT @ a, upper=True).L)
        a = torch.linalg.solve_triangular(factors[-1], a, upper=True, left=False)
    return a, factors[1] @ factors[0]


def scratch_mib(a: torch.Tensor) -> float:
    torch.cuda.reset_peak_memory_stats()
    results = hone_linalg.qr(a)
    scratch = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
    del results
    return float(scratch / 2**20)


def row(*cells: object) -> None:
    print("|", " | ".join(f"{x:,.0f}" if isinstance(x, float) else str(x) for x in cells), "|", flush=True)


def name_of(shape: tuple[int, ...]) -> str:
    return "\N{MULTIPLICATION SIGN}".join(map(str, shape))


def time_qr() -> None:
    peers: dict[str, Callable[..., Any]] = {"CholeskyQR2": cholesky_qr2}
    if importlib.util.find_spec("cholqr"):
        peers["`cholqr`"] = partial(importlib.import_module("cholqr").cholesky_qr, return_r=True)
    row("Shape", "`qr`", "PyTorch", "times", *peers, '`mode="r"`', "PyTorch", "Scratch / input, MiB")
    gains = []
    for shape in QR_SHAPES:
        a = torch.randn(shape, device="cuda")
        ours, theirs = (microseconds(module.qr, a) for module in (hone_linalg, torch.linalg))
        others = [microseconds(peer, a) if shape[1] >= shape[2] else "" for peer in peers.values()]
        alone = [microseconds(partial(module.qr, mode="r"), a) for module in (hone_linalg, torch.linalg)]
        gains.append(theirs / ours)
        row(
            name_of(shape),
            ours,
            theirs,
            f"{gains[-1]:,.1f}",
            *others,
            *alone,
            f"{scratch_mib(a):.0f} / {a.nbytes / 2**20:.0f}",
        )
    print(f"geometric mean: {statistics.geometric_mean(gains):.0f} times")


def time_hard() -> None:
    row("Shape", "graded columns", "condition 1e6", "rank n / 8")
    for batch, m, n in QR_SHAPES:
        with torch.device("cuda"):
            noise, mixer, rank = torch.randn(batch, m, n), torch.randn(n, n), max(min(m, n) // 8, 1)
            kinds = (
                noise * torch.logspace(0, -8, n),
                noise * torch.logspace(0, -6, n) @ mixer,
                noise[..., :rank] @ mixer[:rank],
            )
        row(name_of((batch, m, n)), *(microseconds(hone_linalg.qr, a, seconds=0.02) for a in kinds))


def time_lstsq() -> None:
    row("Shape", "`lstsq`", "PyTorch")
    for batch, m, n in LSTSQ_SHAPES:
        system = torch.randn(batch, m, n, device="cuda"), torch.randn(batch, m, 1, device="cuda")
        row(name_of((batch, m, n)), *(microseconds(module.lstsq, *system) for module in (hone_linalg, torch.linalg)))


def survey() -> None:
    operators = hone_linalg.operators
    timed = partial(microseconds, seconds=0.003, least=2)
    taken = slower = 0
    for batch, m, n in itertools.product([1, 4, 8, 64], [2, 16, 100, 500, 3000, 20000], [2, 16, 100, 500, 3000]):
        if batch * m * n > 1e7:
            continue
        a, b = torch.randn(batch, m, n, device="cuda"), torch.randn(batch, m, 1, device="cuda")
        for label, name, inputs in [
            ("qr", "qr", [a]),
            ("r", "qr", [a, "r"]),
            ("complete", "qr", [a, "complete"]),
            ("geqrf", "geqrf", [a]),
            ("householder_product", "householder_product", torch.geqrf(a)),
            ("lstsq", "lstsq", [a, b]),
        ]:
            if (label == "complete" and not n < m <= 3000) or getattr(operators, name)(*inputs) is None:
                continue
            ours = timed(getattr(hone_linalg, name), *inputs)
            theirs = timed(getattr(torch if name == "geqrf" else torch.linalg, name), *inputs)
            taken, slower = taken + 1, slower + (ours > theirs)
            if ours > theirs:
                row(label, name_of((batch, m, n)), ours, theirs)
    print(f"PyTorch is faster in {slower} of the {taken} calls that hone_linalg takes")


if __name__ == "__main__":
    parts = {"qr": time_qr, "hard": time_hard, "lstsq": time_lstsq, "survey": survey}
    for part in sys.argv[1:] or parts:
        parts[part]()
