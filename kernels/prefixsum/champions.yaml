# Which kernel serves which shape, with which knobs. docs/problems.md describes this file.
board:
  - {shape: 268435456, file: ahead.cu}
