description: |
  Masked and scaled rows. Its data nests and holds settings.
tests:
  - {"rows": 3, "width": 8, "masked": True, "seed": 1}
  - {"rows": 5, "width": 6, "masked": False, "seed": 2}
benchmarks:
  - {"rows": 1000, "width": 64, "masked": True, "seed": 3}
