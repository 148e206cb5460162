# Which kernel serves which shape. docs/problems.md describes this file.
# Each declines what is outside its range, and the next nearest then serves. The board tier has none of its own yet.
strict: &strict
  - {shape: 4096x32, file: small.cu}
  - {shape: 1024x64, file: small.cu}
  - {shape: 256x128, file: small.cu}
  - {shape: 64x256, file: small.cu}
  - {shape: 16x512, file: tiled.cu}
  - {shape: 640x512, file: tiled.cu}
  - {shape: 4x1024, file: tiled.cu}
  - {shape: 60x1024, file: tiled.cu}
  - {shape: 2x2048, file: tiled.cu}
  - {shape: 8x2048, file: tiled.cu}
  - {shape: 1x4096, file: large.cu}
  - {shape: 2x4096, file: large.cu}
  - {shape: 1x8192, file: large.cu}
  - {shape: 1x16384, file: large.cu}
  - {shape: 1x32768, file: large.cu}
board: *strict
