tolerance: {rtol: 1.0e-5, atol: 1.0e-6}  # as in torch.allclose, against problem.py
