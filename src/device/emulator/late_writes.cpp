#include "device/emulator/late_writes.h"

#include <bit>

namespace hone::emulator {

LateWrites::LateWrites(const Bindings& call) : call_(call) {
  for (const Span& buffer : call) before_.emplace_back(std::bit_cast<const char*>(buffer.address), buffer.bytes);
}

void LateWrites::hold_back() {
  for (size_t i = 0; i < call_.size(); ++i) {
    char* const memory = std::bit_cast<char*>(call_[i].address);
    const std::string& old = before_[i];
    for (size_t start = 0, end = 0; start < old.size(); start = end + 1) {
      for (end = start; end < old.size() && memory[end] != old[end];) ++end;
      if (end > start) changes_.push_back({memory + start, {memory + start, end - start}});
    }
    old.copy(memory, old.size());
  }
  before_.clear();
}

void LateWrites::land() {
  for (const Change& change : changes_) change.bytes.copy(change.place, change.bytes.size());
  changes_.clear();
}

}  // namespace hone::emulator
