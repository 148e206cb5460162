#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace hone::emulator {

// The static `__shared__` variables of one loaded image.
using SharedVariables = std::vector<std::span<char>>;

// Finds them in the symbols of `image`, a shared object that has been loaded with its `hone_runtime` at `runtime`.
SharedVariables find_shared_variables(std::string_view image, void* runtime);

// One block's shared memory. Blocks that run together take turns in the image's variables, and keep a copy in between.
class SharedMemory {
 public:
  SharedMemory(const SharedVariables& variables, size_t dynamic_bytes, bool takes_turns);

  [[nodiscard]] void* dynamic() const { return dynamic_.get(); }

  void poison(uint8_t byte);
  void enter();
  void leave();

  // The place that corresponds to `place` of the block that is running, or null if that is not shared memory.
  [[nodiscard]] void* translate(const void* place, const SharedMemory& running) const;

 private:
  using Bytes = std::unique_ptr<char, decltype(&std::free)>;

  static Bytes allocate(size_t bytes);

  const SharedVariables* variables_;
  size_t dynamic_bytes_;
  Bytes dynamic_;
  std::vector<Bytes> copies_;  // of each variable, if it takes turns
};

}  // namespace hone::emulator
