#pragma once

#include <boost/context/stack_context.hpp>
#include <cstddef>

namespace hone::emulator {

// Gives fibers their stacks. A process can have only so many guard pages, so beyond the threads of the largest
// cluster, which only a cooperative launch passes, stacks are small and have none.
struct StackAllocator {
  static constexpr size_t kGuardedStacks = 16 << 10;
  static constexpr size_t kSmallBytes = 48 << 10;

  static boost::context::stack_context allocate();
  static void deallocate(boost::context::stack_context& /*stack*/) {}  // no fiber ever ends
};

}  // namespace hone::emulator
