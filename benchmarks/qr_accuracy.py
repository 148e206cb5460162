#!/usr/bin/env python3
"""The errors of the QR kernels beside those of torch.geqrf, and the strict bound beside both. Needs a GPU."""

import argparse

import torch
from qr_errors import errors, gate_use, share_of_allowance
from qr_exports import exported
from qr_matrices import matrices


def measure(name: str, batch: int, n: int) -> str:
    factorize = torch.geqrf if name == "torch.geqrf" else exported(name)
    uses, shares = {}, {}
    for kind, a in matrices(batch, n):
        found = errors(a, *factorize(a))
        uses[kind] = gate_use(found)
        shares[kind] = share_of_allowance(found, errors(a, *torch.geqrf(a))).max().item()
        if kind == "normal":
            normal = f"{found.factor.max():.1f} | {found.orthogonality.max():.1f} | {uses[kind]:.2f}"
    worst = (f"{max(values.values()):.2f}, {max(values, key=values.__getitem__)}" for values in (uses, shares))
    missed = ", ".join(kind for kind, use in uses.items() if use > 1) if name != "board" else ""
    return f"| {batch}x{n} | {name} | {normal} | {' | '.join(worst)} | {missed} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", default=["1000x4", "100x32", "16x176", "4x512", "2x1024", "1x4096"])
    parser.add_argument("--kernels", nargs="+", default=["torch.geqrf", "strict", "blocked.cu", "board"])
    arguments = parser.parse_args()

    print("Errors in eps and gate use on normal entries, then the worst gate use and share of the promise on any kind")
    print("| shape | kernels | factor | orthogonality | gate use | worst gate use | worst share | misses the gate on |")
    for shape in arguments.shapes:
        batch, n = map(int, shape.split("x"))
        for name in arguments.kernels:
            print(measure(name, batch, n))


if __name__ == "__main__":
    main()
