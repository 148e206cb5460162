# Which kernel serves which shape. docs/problems.md describes this file.
# Each declines what is outside its range, and the next nearest then serves.
standard:
  - {shape: 8192x32x8x1, file: tiny.cu}
  - {shape: 256x512x64x1, file: onchip.cu}
  - {shape: 1x8192x512x1, file: tall.cu}
  - {shape: 8x1024x1024x1, file: formed.cu}
