#pragma once

#include <vector_types.h>

#include <array>
#include <boost/context/fiber.hpp>
#include <vector>

namespace hone::emulator {

// An asynchronous copy that has not landed.
struct Copy {
  void* to;
  uint4 value;
  size_t bytes;
  int group;
};

struct Thread {
  boost::context::fiber fiber;
  uint3 index{};
  std::vector<Copy> copies;
  int open_group = 0;
  void* own_pointer = nullptr;
  unsigned phase = 0;  // in a profile

  // Of the exchange that it is in: what it has asked for, and then what it gets.
  unsigned mask = 0;
  const void* offer = nullptr;
  size_t offer_bytes = 0;
  const void* offers = nullptr;
  unsigned members = 0;
  int line = 0;  // at which it asks which lanes are active
};

// 32 threads, and what each of them waits for. A set of lanes is a mask, and a lane in none but `alive` is at a barrier
// or is running.
class Warp {
 public:
  std::array<Thread, 32> lanes;
  unsigned alive = 0;
  unsigned ready = 0;       // can go on at once
  unsigned next_round = 0;  // can go on once the other warps have had a turn
  unsigned converging = 0;  // wait until no other lane can go on

  // The lane becomes ready once all living lanes of `mask` have joined with that mask.
  void join_exchange(int lane, unsigned mask, const void* offer, size_t bytes);

  // As on a GPU, a lane that has returned is no longer waited for.
  void retire(int lane);

  // Makes the converging lanes ready, each with those at the same line as its members.
  void converge();

 private:
  static constexpr size_t kResultBytes = size_t{32} * 128;

  // A lane reads a result before each other lane has finished one more exchange, and the last result must stay too.
  static constexpr size_t kResults = 34;

  void finish_exchange(unsigned mask);

  unsigned exchanging_ = 0;
  size_t last_result_ = 0;
  std::array<std::vector<char>, kResults> results_;
};

}  // namespace hone::emulator
