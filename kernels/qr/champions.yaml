# Which kernel serves which shape, with which knobs. docs/problems.md describes this file.
# Where a shape has two, the second is for other n and other cards.
board:
  - {shape: 20x32, file: registers.cu}
  - {shape: 20x32, file: warp.cu}
  - {shape: 40x176, file: cluster.cu}
  - {shape: 40x176, file: strips.cu, knobs: {kWarps: 4}}
  - {shape: 40x352, file: resident.cu}
  - {shape: 40x352, file: strips.cu}
  - {shape: 300x352, file: strips.cu, knobs: {kWarps: 4}}  # for a batch that fills the card
  - {shape: 640x512, file: wide.cu}
  - {shape: 640x512, file: strips.cu, knobs: {kWarps: 4}}
  - {shape: 60x1024, file: halves.cu}
  - {shape: 60x1024, file: strips.cu}
  - {shape: 8x2048, file: strips.cu}
  - {shape: 2x4096, file: strips.cu}
strict:
  - {shape: 20x32, file: many.cu}  # registers.cu gives up this tier's accuracy for speed
  - {shape: 8192x16, file: many.cu}
  - {shape: 4096x64, file: many.cu}
  - {shape: 40x176, file: duo.cu}
  - {shape: 40x176, file: strips.cu, knobs: {kTolerance: 0, kWarps: 4}}
  - {shape: 40x352, file: ring.cu}
  - {shape: 40x352, file: strips.cu, knobs: {kTolerance: 0}}
  - {shape: 300x352, file: strips.cu, knobs: {kTolerance: 0, kWarps: 4}}
  - {shape: 640x512, file: sweep.cu}
  - {shape: 640x512, file: strips.cu, knobs: {kTolerance: 0, kWarps: 4}}
  - {shape: 60x1024, file: pairs.cu}
  - {shape: 60x1024, file: strips.cu, knobs: {kTolerance: 0}}
  - {shape: 8x2048, file: strips.cu, knobs: {kTolerance: 0}}
  - {shape: 2x4096, file: strips.cu, knobs: {kTolerance: 0}}
