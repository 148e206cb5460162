// The host twin of a tiled load by the tensor memory accelerator. The copy lands at once.
#pragma once

namespace hone::emulator {

// Returns the bytes of the box. The tensor has three dimensions, and the coordinates run from the innermost.
inline int load_box(void* to, const void* map, int x, int y, int z) {
  const View& view = *static_cast<const View*>(map);
  if (view.rank != 3 || view.swizzle != 128) runtime.unsupported("a view that tiles_of() did not make");
  const int64_t start = static_cast<char*>(to) - static_cast<char*>(runtime.shared);
  int64_t place = start;
  for (int64_t k = z; k < z + view.box[2]; ++k) {
    for (int64_t j = y; j < y + view.box[1]; ++j) {
      for (int64_t i = x; i < x + view.box[0]; ++i, place += view.element_bytes) {
        char* target = static_cast<char*>(runtime.shared) + swizzled(place);
        const bool inside = min(i, min(j, k)) >= 0 && i < view.sizes[0] && j < view.sizes[1] && k < view.sizes[2];
        const char* source = view.base + i * view.element_bytes + j * view.strides[0] + k * view.strides[1];
        for (int byte = 0; byte < view.element_bytes; ++byte) target[byte] = inside ? source[byte] : 0;
      }
    }
  }
  return static_cast<int>(place - start);
}

}  // namespace hone::emulator
