files:
  - {"name": "submission.py", "source": "@SUBMISSION@"}
  - {"name": "utils.py", "source": "../helpers.py"}
  - {"name": "reference.py", "source": "reference.py"}
description: |
  The weighted sum of each window of a signal.
tests:
  - {"size": 100, "span": 4, "kind": "rough", "level": 0.5, "seed": 1}
  - {"size": 257, "span": 9, "kind": "flat", "level": 2, "seed": 2}
benchmarks:
  - {"size": 1000000, "span": 8, "kind": "flat", "level": 2, "seed": 3}
  - {"size": 2000000, "span": 8, "kind": "rough", "level": 0.5, "seed": 4}
