"""Trains a small transformer with the SOAP of pytorch-optimizer, with and without hone_linalg.enable().

Install both packages first. The model predicts the next byte of hone's own C++ source. The exit status is 1 if the two
mean loss curves differ anywhere by more than the spread between seeds.
"""

import importlib
import statistics
import sys
import time

import torch
from common import ROOT

hone_linalg = importlib.import_module("hone_linalg")
SOAP = importlib.import_module("pytorch_optimizer").SOAP

WIDTH, LAYERS, CONTEXT, BATCH = 512, 4, 128, 32
STEPS, REPORT_EVERY, SEEDS = 120, 20, 3
TEXT = b"".join(file.read_bytes() for file in sorted(ROOT.glob("src/**/*.cpp")))


def make_model() -> torch.nn.ModuleList:
    layers = [
        torch.nn.TransformerEncoderLayer(WIDTH, 8, 4 * WIDTH, dropout=0, batch_first=True, norm_first=True)
        for _ in range(LAYERS)
    ]
    head = torch.nn.Sequential(torch.nn.LayerNorm(WIDTH), torch.nn.Linear(WIDTH, 256))
    return torch.nn.ModuleList([torch.nn.Embedding(256, WIDTH), torch.nn.Embedding(CONTEXT, WIDTH), *layers, head])


def loss_of(model: torch.nn.ModuleList, windows: torch.Tensor) -> torch.Tensor:
    of_bytes, of_places, *layers, head = model
    mask = torch.nn.Transformer.generate_square_subsequent_mask(CONTEXT, device="cuda")
    with torch.autocast("cuda", torch.bfloat16):
        x = of_bytes(windows[:, :-1]) + of_places.weight
        for layer in layers:
            x = layer(x, mask, is_causal=True)
        return torch.nn.functional.cross_entropy(head(x).mT, windows[:, 1:])


def train(seed: int) -> tuple[list[float], list[float]]:
    """The loss and the optimizer's milliseconds in each step."""
    torch.manual_seed(seed)
    windows = torch.frombuffer(bytearray(TEXT), dtype=torch.uint8).cuda().long().unfold(0, CONTEXT + 1, 1)
    model = make_model().cuda()
    optimizer = SOAP(model.parameters(), lr=1e-3)
    losses, times = [], []
    for _ in range(STEPS):
        loss = loss_of(model, windows[torch.randint(len(windows), (BATCH,))])
        loss.backward()
        losses.append(loss.item())
        start = time.perf_counter()
        optimizer.step()
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
        optimizer.zero_grad()
    return losses, times


def report(name: str) -> list[list[float]]:
    """Prints a row, and returns each seed's mean loss in each span of steps."""
    runs = [train(seed) for seed in range(SEEDS)]
    spans = [[statistics.mean(x[i : i + REPORT_EVERY]) for x, _ in runs] for i in range(0, STEPS, REPORT_EVERY)]
    times = sorted(x for _, each in runs for x in each[REPORT_EVERY:])  # the first steps hold an eigh
    with_qr = statistics.median(times[-len(times) // 10 :])  # every tenth step has the QRs
    curve = " | ".join(f"{statistics.mean(x):.3f} ± {(max(x) - min(x)) / 2:.3f}" for x in spans)
    print(f"| {name} | {statistics.mean(times):.1f} | {with_qr:.1f} | {curve} |", flush=True)
    return spans


if __name__ == "__main__":
    print(
        "| | Mean step, ms | Step with QR |",
        *(f"Loss to step {i} |" for i in range(REPORT_EVERY, STEPS + 1, REPORT_EVERY)),
    )
    theirs = report("PyTorch")
    hone_linalg.enable()
    ours = report("`enable()`")
    pairs = zip(ours, theirs, strict=True)
    sys.exit(any(abs(statistics.mean(x) - statistics.mean(y)) > max(y) - min(y) for x, y in pairs))
