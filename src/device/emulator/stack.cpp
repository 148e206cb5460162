#include "device/emulator/stack.h"

#include <sys/mman.h>
#include <unistd.h>

#include "support/error.h"

namespace hone::emulator {

boost::context::stack_context StackAllocator::allocate() {
  static size_t count = 0;
  const bool guarded = count++ < kGuardedStacks;
  const size_t bytes = guarded ? 256 << 10 : kSmallBytes;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED || (guarded && mprotect(memory, static_cast<size_t>(getpagesize()), PROT_NONE) != 0)) {
    throw Error("the stacks of {} threads do not fit in limits.memory_mb", count);
  }
  madvise(memory, bytes, MADV_NOHUGEPAGE);  // a thread touches a page or two

  // If all stacks began at the same place in a page, their frames would compete for a few lines of the cache.
  const size_t stagger = count % 8 * 256;
  boost::context::stack_context stack;
  stack.size = bytes - stagger;
  stack.sp = static_cast<char*>(memory) + stack.size;
  return stack;
}

}  // namespace hone::emulator
