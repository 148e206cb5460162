import torch
from utils import complaint


def generate_input(size, span, kind, level, seed):
    source = torch.Generator(device="cuda").manual_seed(seed)
    signal = level + torch.randn(size, device="cuda", generator=source) * (kind == "rough")
    weights = torch.rand(span).cuda()
    return signal, weights, torch.empty(size - span + 1, device="cuda")


def ref_kernel(data):
    signal, weights, sums = data
    sums[:] = signal.unfold(0, len(weights), 1) @ weights
    return sums


def check_implementation(data, output):
    words = complaint(output, ref_kernel(data))
    return not words, words
