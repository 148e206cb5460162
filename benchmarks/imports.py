"""Imports each source, runs `hone problem check` on it, and prints what fails and how many pass.

usage: python3 benchmarks/imports.py SOURCE...
A source is whatever `hone problem import` takes, such as KernelBench/level[12]/*.py. No GPU is needed.
"""

import json
import sys
from pathlib import Path

from common import Workspace


def objection(source: str) -> str:
    """Empty if it passes."""
    space = Workspace()
    if space.start("problem", "import", source, "--as", "tried").wait() != 0:
        return "refused: " + space.last_words().removeprefix("hone: ").replace(source, "")
    if space.start("problem", "check", "tried", "--json").wait() == 0:
        return ""
    report = (space.path / "out").read_text()
    failed = [f"{x['candidate']}: {x['detail']}" for x in json.loads(report)["checks"] if not x["ok"]] if report else []
    return "fails the check: " + ("; ".join(failed) or space.last_words())


def main() -> None:
    sources, passed = sys.argv[1:], 0
    for source in sources:
        found = objection(str(Path(source).absolute()))
        passed += not found
        print(f"{source}: {found or 'passes'}", flush=True)
    print(f"{passed} of {len(sources)} pass")


if __name__ == "__main__":
    main()
