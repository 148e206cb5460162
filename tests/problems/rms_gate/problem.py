import torch


def reference(x, gate):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * torch.sigmoid(gate)
