def product(x, w):
    return x @ w
