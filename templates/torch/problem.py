"""What a kernel must compute. Without a function generate(), the timed inputs are standard normal."""

import torch


def reference(x: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return 2 * torch.relu(x + bias)
