from product import product


def reference(x, w):
    return product(x, w)
