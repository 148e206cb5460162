#include "device/emulator/warp.h"

#include <bit>
#include <cstring>

namespace hone::emulator {
namespace {

size_t first_lane(unsigned lanes) { return static_cast<size_t>(std::countr_zero(lanes)); }

// The sanitizer intercepts a memcpy of unknown size, which takes many times longer than these few bytes.
void copy_offer(char* to, const char* from, size_t bytes) {
  size_t done = 0;
  for (; done + 4 <= bytes; done += 4) {
    uint32_t word = 0;
    std::memcpy(&word, from + done, 4);
    asm("" : "+r"(word));  // or the compiler would make one call of the loop
    std::memcpy(to + done, &word, 4);
  }
  if (done < bytes) std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace

void Warp::join_exchange(int lane, unsigned mask, const void* offer, size_t bytes) {
  Thread& thread = lanes[static_cast<size_t>(lane)];
  thread.mask = mask;
  thread.offer = offer;
  thread.offer_bytes = bytes;
  exchanging_ |= 1U << lane;
  finish_exchange(mask);
}

void Warp::retire(int lane) {
  alive &= ~(1U << lane);
  for (unsigned left = exchanging_; left != 0; left &= left - 1) finish_exchange(lanes[first_lane(left)].mask);
}

void Warp::converge() {
  for (unsigned left = converging; left != 0; left &= left - 1) {
    Thread& thread = lanes[first_lane(left)];
    thread.members = 0;
    for (unsigned others = converging; others != 0; others &= others - 1) {
      if (lanes[first_lane(others)].line == thread.line) thread.members |= 1U << first_lane(others);
    }
  }
  ready |= converging;
  converging = 0;
}

void Warp::finish_exchange(unsigned mask) {
  const unsigned members = mask & alive;
  if ((exchanging_ & members) != members) return;
  for (unsigned left = members; left != 0; left &= left - 1) {
    if (lanes[first_lane(left)].mask != mask) return;
  }
  // When the whole warp is here, it has read all results but the last. Reusing the first two keeps them in the cache.
  last_result_ = members == alive && last_result_ != 0 ? 0 : (last_result_ + 1) % kResults;
  std::vector<char>& result = results_[last_result_];
  result.resize(kResultBytes);
  for (unsigned left = members; left != 0; left &= left - 1) {
    Thread& thread = lanes[first_lane(left)];
    copy_offer(&result[first_lane(left) * thread.offer_bytes], static_cast<const char*>(thread.offer),
               thread.offer_bytes);
    thread.offers = result.data();
    thread.members = members;
  }
  exchanging_ &= ~members;
  ready |= members;
}

}  // namespace hone::emulator
