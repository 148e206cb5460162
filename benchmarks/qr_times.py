#!/usr/bin/env python3
"""The time of each benchmark case under each tier's champions, and under the general kernel. Needs a GPU."""

import statistics
from typing import Any

from common import ROOT, Workspace


def times(verdicts: list[Any]) -> dict[str, float]:
    return {case["case"]: case["timing"]["us"] for each in verdicts for case in each["cases"] if case.get("timing")}


def main() -> None:
    space, columns = Workspace(), {}
    for tier in "board", "strict":
        replays = space.hone("replay", "--problem", "qr", "--accuracy", tier)["replays"]
        worst = max((case for each in replays for case in each["cases"]), key=lambda case: case["gate_use"])
        print(f"{tier}: the highest gate use is {worst['gate_use']:.2f}, on {worst['case']}")
        columns[tier] = times(replays)
    general = str(ROOT / "kernels/qr/blocked.cu")
    columns["blocked.cu"] = times(space.hone("try", general, "--quick", "--problem", "qr", "--accuracy", "strict"))

    cases = list(columns["blocked.cu"])  # it times the benchmarks alone
    print(f"| Case | {' | '.join(columns)} |")
    for case in cases:
        print(f"| {case} | {' | '.join(f'{column[case]:,.1f}' for column in columns.values())} |")
    means = (statistics.geometric_mean(column[case] for case in cases) for column in columns.values())
    print(f"| Geometric mean | {' | '.join(f'{mean:,.1f}' for mean in means)} |")


if __name__ == "__main__":
    main()
