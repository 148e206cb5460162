// The checks that the judge makes on every buffer of every problem after a call.
#pragma once

#include <hone/memory.cuh>
#include <hone/plan.cuh>

namespace hone {

enum Finding { kWroteBefore = 1, kWroteAfter = 2, kChanged = 4, kNan = 8, kInfinite = 16 };

struct Inspection {
  static constexpr int kBuffers = 3;

  Element element;  // `other` for scratch, whose content does not matter
  int width;        // of an element, in bytes
  int64_t bytes;
  int64_t guard_bytes;
  bool is_input;
  Buffer<const uint8_t> guarded{0};   // a band of 0xff, the content, and another band
  Buffer<const uint8_t> original{1};  // of an input
  Buffer<int> findings{2};

  static Inspection read(const int64_t* v) {
    return {static_cast<Element>(v[0]), static_cast<int>(v[1]), v[2], v[3], v[4] != 0};
  }
};

template <typename Bits>
int inspect_content(const void* content, const void* original, int64_t count, uint64_t exponent, bool is_input) {
  int found = 0;
#pragma unroll 4
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    const Bits bits = static_cast<const Bits*>(content)[i];
    if (is_input && bits != static_cast<const Bits*>(original)[i]) found |= kChanged;
    // An infinity has no other bit but its sign, and FP8 has no infinity.
    const bool infinite = sizeof(Bits) > 1 && static_cast<Bits>((bits & ~exponent) << 1) == 0;
    if (!is_input && (bits & exponent) == exponent) found |= infinite ? kInfinite : kNan;
  }
  return found;
}

template <int kThreads>
__global__ void inspect_buffer(const uint8_t* guarded, const uint8_t* original, int* findings, int64_t bytes,
                               int64_t guard_bytes, int width, uint64_t exponent, bool is_input) {
  const uint8_t* content = guarded + guard_bytes;
  int found = 0;
  for (int64_t i = grid_thread(); i < guard_bytes; i += grid_threads()) {
    if (guarded[i] != 0xff) found |= kWroteBefore;
    if (content[bytes + i] != 0xff) found |= kWroteAfter;
  }
  if (is_input || exponent != 0) {
    if (width == 1) found |= inspect_content<uint8_t>(content, original, bytes, exponent, is_input);
    if (width == 2) found |= inspect_content<uint16_t>(content, original, bytes / 2, exponent, is_input);
    if (width == 4) found |= inspect_content<uint32_t>(content, original, bytes / 4, exponent, is_input);
    if (width == 8) found |= inspect_content<uint64_t>(content, original, bytes / 8, exponent, is_input);
  }
  if (found != 0) atomicOr(findings, found);
}

// The bits that are all set in a value that is not finite.
constexpr uint64_t exponent_mask(Element element) {
  if (element == Element::f64) return 0x7ff0000000000000;
  if (element == Element::f32) return 0x7f800000;
  if (element == Element::f16) return 0x7c00;
  if (element == Element::bf16) return 0x7f80;
  return element == Element::f8 ? 0x7f : 0;
}

inline __device__ void hone_inspect(Plan& plan, const Inspection& io) {
  const int64_t work = io.guard_bytes * 8 + (io.element == Element::other ? 0 : io.bytes);
  const int64_t blocks = min(work / 32768 + 1, static_cast<int64_t>(8 * plan.device.multiprocessors));
  plan.launch(kernel("hone::inspect_buffer", 256), {.grid = blocks, .block = 256}, io.guarded, io.original, io.findings,
              io.bytes, io.guard_bytes, io.width, exponent_mask(io.element), io.is_input);
}

}  // namespace hone
