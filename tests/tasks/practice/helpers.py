def complaint(found, wanted):
    return "" if (found - wanted).abs().max() <= 1e-4 * wanted.abs().max() else "the sums differ"
