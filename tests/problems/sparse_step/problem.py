import random

import torch


def generate(rows, width):
    count = min(rows, width)
    index = torch.randperm(rows)[:count]
    return torch.randn(rows, width), index, torch.randn(count, width), random.uniform(0.1, 1), random.randint(1, 9)


def reference(table, index, grad, lr, step):
    table.index_add_(0, index.long(), grad, alpha=-lr / step)
