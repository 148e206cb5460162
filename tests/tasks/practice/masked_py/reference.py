import torch


def generate_input(rows, width, masked, seed):
    torch.manual_seed(seed)
    mask = torch.randint(2, (rows,)) if masked else torch.ones(rows)
    return torch.randn(rows, width), mask, {"norm.gain": torch.randn(width)}, {"twice": 2 * width, "kind": "plain"}


def ref_kernel(data):
    x, mask, weights, config = data
    assert config["kind"] == "plain"
    return x * mask[:, None] * weights["norm.gain"] / config["twice"]


def check_implementation(data, output):
    return torch.allclose(output, ref_kernel(data)), "it differs"
