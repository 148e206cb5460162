// The host twin of wgmma. A product is computed only when it is waited for, so that a result that is read early, or an
// operand that is given away early, shows.
#pragma once

#include <hone/emulator/tensor_core.h>

namespace hone::emulator {

struct Product {
  Element element;
  int columns;
  bool accumulate, b_by_rows;
  float* d;
  const uint32_t* a_registers;  // null if `a` describes it
  uint64_t a, b;
  int group;
};

struct ProductQueue {
  Product pending[64];
  int count, open_group;
};

inline ProductQueue& product_queue() {
  ProductQueue*& queue = *reinterpret_cast<ProductQueue**>(runtime.own_pointer());
  return *(queue = queue ? queue : new ProductQueue{});
}

// The factors of one row or column in one instruction.
struct Line {
  uint32_t words[8];
};

// Row or column `outer`, by the PTX manual's layouts for a 128-byte swizzle. Only 16-bit operands can lie by rows.
inline Line read_line(uint64_t descriptor, bool by_rows, int outer) {
  const int start = (descriptor & 0x3fff) << 4, leading = (descriptor >> 16 & 0x3fff) << 4;
  const int stride = (descriptor >> 32 & 0x3fff) << 4;
  const auto at = [=](int offset) { return static_cast<const char*>(runtime.shared) + swizzled(start + offset); };
  if (by_rows) {
    uint16_t halves[16];
    for (int k = 0; k < 16; ++k) {
      halves[k] =
          *reinterpret_cast<const uint16_t*>(at(outer / 64 * leading + outer % 64 * 2 + k / 8 * stride + k % 8 * 128));
    }
    return __builtin_bit_cast(Line, halves);
  }
  const int offset = outer / 8 * stride + outer % 8 * 128;
  const FourWords chunks[2] = {*reinterpret_cast<const FourWords*>(at(offset)),
                               *reinterpret_cast<const FourWords*>(at(offset + 16))};
  return __builtin_bit_cast(Line, chunks);
}

// kCount is 8 for FP8, and 4 for 16-bit types.
template <int kCount>
__attribute__((no_sanitize("address", "undefined"))) void decode(Element element, Line line, Four (&values)[kCount]) {
  for (int i = 0; i < kCount; ++i) {
    if constexpr (kCount == 8) {
      const int word = line.words[i];
      const FourWords bits{word, word >> 8, word >> 16, word >> 24};
      const Four finite = __builtin_bit_cast(Four, (bits & 0x80) << 24 | (bits & 0x7f) << 20) * 0x1p120f;
      values[i] = (bits & 0x7f) == 0x7f ? NAN : finite;
    } else if (const uint32_t x = line.words[2 * i], y = line.words[2 * i + 1]; element == Element::f16) {
      values[i] = Four{from_half(x, 0), from_half(x, 1), from_half(y, 0), from_half(y, 1)};
    } else {
      values[i] = __builtin_bit_cast(Four, FourWords{int(x << 16), int(x & ~0xffff), int(y << 16), int(y & ~0xffff)});
    }
  }
}

template <int kCount>
void compute(const Product& product, Format format) {
  const int g = runtime.lane / 4, t = runtime.lane % 4, row = threadIdx.x / 32 % 4 * 16 + g;
  struct Registers {
    uint32_t words[4];
  };
  const Registers* lanes =
      product.a_registers ? exchange(~0u, *reinterpret_cast<const Registers*>(product.a_registers)) : nullptr;
  Four a[2][kCount], b[kCount];
  for (int half = 0; half < 2; ++half) {
    Line line;
    if (lanes) {
      for (int i = 0; i < 8; ++i) line.words[i] = lanes[4 * g + i % 4].words[half + i / 4 * 2];
    } else {
      line = read_line(product.a, false, row + 8 * half);
    }
    decode(product.element, line, a[half]);
  }
  for (int i = 0; i < product.columns / 4; ++i) {
    decode(product.element, read_line(product.b, product.b_by_rows, i / 2 * 8 + 2 * t + i % 2), b);
    for (int half = 0; half < 2; ++half) {
      float& d = product.d[i / 2 * 4 + 2 * half + i % 2];
      d = cut_sum(format, product.accumulate ? d : 0, a[half], b);
    }
  }
}

inline void compute(const Product& product) {
  if (product.element == Element::f8) return compute<8>(product, kFp8Format);
  compute<4>(product, product.element == Element::f16 ? kFp16Format : kWideFormat);
}

inline void start_product(Product product) {
  ProductQueue& queue = product_queue();
  if (queue.count == 64) runtime.unsupported("over 64 wgmma instructions in flight");
  product.group = queue.open_group;
  queue.pending[queue.count++] = product;
  ++runtime.products_in_flight;
}

inline void wait_for_products(int pending) {
  ProductQueue& queue = product_queue();
  int done = 0;
  while (done < queue.count && queue.pending[done].group < queue.open_group - pending) compute(queue.pending[done++]);
  runtime.products_in_flight -= done;
  memmove(queue.pending, queue.pending + done, (queue.count -= done) * sizeof(Product));
  __syncwarp();
}

}  // namespace hone::emulator
