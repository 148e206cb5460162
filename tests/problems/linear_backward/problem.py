import torch


def reference(x, w, grad_y):
    return torch.autograd.grad(x.requires_grad_() @ w.requires_grad_(), (x, w), grad_y, create_graph=True)
