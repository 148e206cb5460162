"""Tunes each problem on this machine's GPU, and prints its export beside PyTorch as a Markdown table.

usage: python3 benchmarks/problems.py [--attempts N] [PROBLEM...]
It needs a Python with PyTorch, which HONE_PYTHON names. Both sides are checked by the problem's checker.
"""

import argparse
import os
from typing import Any

from common import ROOT, Workspace


def cell(case: dict[str, Any]) -> str:
    if case["us"] is None:
        return "failed"
    loss = "" if case["relative_error"] is None else f" at {case['relative_error']:.1%} error"
    return f"{case['us']:,.0f}{loss}{'' if case['passed'] else ', outside the bound'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=12, help="of the tuner, for each problem")
    parser.add_argument("problems", nargs="*")
    options = parser.parse_args()
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT / "benchmarks"), os.environ.get("PYTHONPATH")]))
    space, rows, device = Workspace(), [], ""
    for name in options.problems or [each["name"] for each in space.hone("problem", "list") if each["name"] != "qr"]:
        space.configure(problem=name, evaluator="gpu")
        floors = {
            each["shape"]: each["floor_us"] for each in space.hone("run", f"--attempts={options.attempts}")["champions"]
        }
        result = space.hone("replay", "--against", f"baselines.{name}")
        device = result["device"]
        for ours, theirs in zip(*(side["cases"] for side in result["contestants"]), strict=True):
            floor = floors[ours["case"].split()[0]]
            rows.append(f"| `{name}` | {ours['case']} | {cell(ours)} | {cell(theirs)} | {floor:,.0f} |")
    print(f"On {device}, in µs:\n\n| Problem | Case | hone | PyTorch | Floor |\n|---|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main()
