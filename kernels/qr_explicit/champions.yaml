# Which kernel serves which shape. docs/problems.md describes this file.
# Each declines what is outside its range, and the next nearest then serves.
standard:
  - {shape: 8192x16x4, file: tiny.cu}
  - {shape: 8192x16x16, file: tiny.cu}
  - {shape: 8192x64x32, file: tiny.cu}
  - {shape: 2000x256x32, file: onchip.cu}
  - {shape: 64x128x128, file: onchip.cu}
  - {shape: 256x512x64, file: onchip.cu}
  - {shape: 32x4096x128, file: tall.cu}
  - {shape: 4x8192x512, file: tall.cu}
  - {shape: 1x262144x64, file: tall.cu}
  - {shape: 1x768x768, file: formed.cu}
  - {shape: 48x768x768, file: formed.cu}
  - {shape: 8x1024x1024, file: formed.cu}
  - {shape: 1x4096x4096, file: formed.cu}
  - {shape: 16x512x2048, file: formed.cu}
