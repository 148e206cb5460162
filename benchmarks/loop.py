#!/usr/bin/env python3
"""How fast the loop turns on QR: one edit from proposal to verdict, the tuner's rate, and the orchestrator's memory."""

import argparse
import statistics

from common import Workspace

# Each reply differs from all before it, so nothing comes from the compile cache.
EDITOR = """cat >/dev/null; cat <<END
Idea: another constant
<<<<<<< SEARCH
HONE_KNOB(kPanel, 32, {16, 32});
=======
HONE_KNOB(kPanel, 32, {16, 32});
constexpr long kEdit$(date +%s%N) = 0;
>>>>>>> REPLACE
END"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", type=int, default=11)
    parser.add_argument("--tunings", type=int, default=60)
    arguments = parser.parse_args()

    space = Workspace()
    space.configure(start=["blocked.cu"], models=[{"command": EDITOR}], strategy="best-of-n", sweep=0, seed=1)
    run = space.hone("run", "--attempts", str(arguments.edits))
    edits = [attempt for attempt in space.hone("history") if attempt["proposer"] == "model"]
    total = statistics.median(attempt["total_seconds"] for attempt in edits)
    share = statistics.median(attempt["compile_seconds"] / attempt["total_seconds"] for attempt in edits)
    print(f"{run['device']}: {len(edits)} edits {run['outcomes']}, median {total:.2f} s, {share:.0%} of it compiling")

    space.configure(start=["blocked.cu"], seed=1)
    run = space.hone("run", "--attempts", str(arguments.tunings))
    print(f"tuner: {3600 * run['attempts'] / run['seconds']:.0f} attempts an hour {run['outcomes']}")
    print(f"orchestrator: at most {space.peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
