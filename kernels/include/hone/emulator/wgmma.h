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
  static ProductQueue* queues[16][1024];
  ProductQueue*& queue = queues[runtime.cluster_rank][threadIdx.x];
  return *(queue = queue ? queue : new ProductQueue{});
}

inline float decode(Element element, const void* bytes) {
  const uint32_t bits =
      element == Element::f8 ? *static_cast<const uint8_t*>(bytes) : *static_cast<const uint16_t*>(bytes);
  if (element == Element::bf16) return __uint_as_float(bits << 16);
  if (element == Element::f16) return from_half(bits, 0);
  return (bits & 0x7f) == 0x7f ? NAN : __uint_as_float((bits & 0x80) << 24 | (bits & 0x7f) << 20) * 0x1p120f;
}

// Entry k of row or column `outer`, by the PTX manual's layouts for a 128-byte swizzle.
inline float operand(Element element, uint64_t descriptor, bool by_rows, int outer, int k) {
  const int size = element == Element::f8 ? 1 : 2;
  const int start = (descriptor & 0x3fff) << 4, leading = (descriptor >> 16 & 0x3fff) << 4;
  const int stride = (descriptor >> 32 & 0x3fff) << 4;
  const int offset = by_rows ? outer / 64 * leading + outer % 64 * size + k / 8 * stride + k % 8 * 128
                             : outer / 8 * stride + outer % 8 * 128 + k * size;
  return decode(element, static_cast<const char*>(runtime.shared) + swizzled(start + offset));
}

inline void compute(const Product& product) {
  const int size = product.element == Element::f8 ? 1 : 2, depth = 32 / size;
  const int g = runtime.lane / 4, t = runtime.lane % 4, row = threadIdx.x / 32 % 4 * 16 + g;
  struct Registers {
    char bytes[4][4];
  };
  const Registers* lanes =
      product.a_registers ? exchange(~0u, *reinterpret_cast<const Registers*>(product.a_registers)) : nullptr;
  const Format format = size == 1 ? kFp8Format : product.element == Element::f16 ? kFp16Format : kWideFormat;
  Four a[2][8] = {}, b[8] = {};
  for (int half = 0; half < 2; ++half) {
    for (int k = 0; k < depth; ++k) {
      const int byte = k * size;
      a[half][k / 4][k % 4] =
          lanes ? decode(product.element, &lanes[4 * g + byte % 16 / 4].bytes[half + byte / 16 * 2][byte % 4])
                : operand(product.element, product.a, false, row + 8 * half, k);
    }
  }
  for (int i = 0; i < product.columns / 4; ++i) {
    for (int k = 0; k < depth; ++k) {
      b[k / 4][k % 4] = operand(product.element, product.b, product.b_by_rows, i / 2 * 8 + 2 * t + i % 2, k);
    }
    for (int half = 0; half < 2; ++half) {
      float& d = product.d[i / 2 * 4 + 2 * half + i % 2];
      d = cut_sum(format, product.accumulate ? d : 0, a[half], b);
    }
  }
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
