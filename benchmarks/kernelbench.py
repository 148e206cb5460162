"""Climbs 20 problems of KernelBench's levels 1 and 2 on this machine's GPU, and prints them beside PyTorch.

usage: python3 benchmarks/kernelbench.py CHECKOUT FOLDER [-- FLAGS OF `hone run`...]
FOLDER keeps the problems and the ledger, so a second call climbs on. Without flags it only imports and reports.
fast_1 is the share of the 20 whose kernel is right and faster than eager PyTorch. One that is refused counts as slower.
"""

import argparse
import json
import random
import statistics
import subprocess
from pathlib import Path
from typing import Any

from common import HONE

SEED, COUNT = 0, 20
EAGER, COMPILED = "eager PyTorch", "torch.compile"


def draw(checkout: Path) -> dict[str, Path]:
    """By a name such as level2_33."""
    numbers = sorted(random.Random(SEED).sample(range(200), COUNT))
    places = [(f"level{number // 100 + 1}", number % 100 + 1) for number in numbers]
    return {f"{level}_{i}": next((checkout / "KernelBench" / level).glob(f"{i}_*.py")) for level, i in places}


def hone(folder: Path, *arguments: str) -> Any:
    """Nothing if the command fails."""
    done = subprocess.run([HONE, *arguments, "--json"], cwd=folder, stdout=subprocess.PIPE, check=False)
    return json.loads(done.stdout) if done.returncode == 0 else None


def times_of(folder: Path, name: str) -> dict[str, float]:
    best = hone(folder, "best", "--problem", name)
    if not best or best["emulated"] or not best["champions"]:
        return {}
    (champion,) = best["champions"]
    return {"hone": champion["us"], **best.get("baselines_us", {}).get(champion["shape"], {})}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("flags", nargs="*", help="for each problem, as in --model NAME --usd 2")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    print(f"| Problem | hone, µs | {EAGER} | {COMPILED} | Attempts |\n{'|---' * 5}|")
    speedups: dict[str, list[float]] = {EAGER: [], COMPILED: []}
    for name, file in draw(options.checkout.absolute()).items():
        is_there = (options.folder / "kernels" / name).exists()
        if not (is_there or hone(options.folder, "problem", "import", str(file), "--as", name)):
            print(f"| {name} | refused | | | |", flush=True)
            continue
        if options.flags:
            hone(options.folder, "run", "--problem", name, "--evaluator", "gpu", *options.flags)
        times, attempts = times_of(options.folder, name), hone(options.folder, "history", "--problem", name) or []
        cells = [f"{times[way]:,.0f}" if way in times else "" for way in ("hone", EAGER, COMPILED)]
        print(f"| {name} | {' | '.join(cells)} | {len(attempts)} |", flush=True)
        for way in speedups.keys() & times.keys():
            speedups[way].append(times[way] / times["hone"])
    wins = {way: sum(ratio > 1 for ratio in ratios) for way, ratios in speedups.items()}
    print(f"\nfast_1 is {wins[EAGER] / COUNT:.2f}, and {wins[COMPILED]} of {COUNT} are faster than {COMPILED}.")
    if ratios := speedups[COMPILED]:
        mean = statistics.geometric_mean(ratios)
        print(f"The geometric mean over it is {mean:.2f}, for the {len(ratios)} that have both times.")


if __name__ == "__main__":
    main()
