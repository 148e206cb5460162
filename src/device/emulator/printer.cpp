#include "device/emulator/printer.h"

#include <algorithm>
#include <cstdio>

namespace hone::emulator {
namespace {

size_t printed_bytes = 0;

ssize_t send_printed(void* parent, const char* text, size_t size) {
  const size_t kept = std::min(size, kMostPrintedBytes - printed_bytes);
  printed_bytes += kept;
  if (kept > 0) static_cast<Channel*>(parent)->send({kPrinted, std::string(text, kept)});
  return static_cast<ssize_t>(size);
}

}  // namespace

void print_through(Channel& parent) {
  stdout = fopencookie(&parent, "w", {.write = send_printed});
  setvbuf(stdout, nullptr, _IOLBF, 0);
}

void finish_printing() {
  std::fflush(stdout);
  printed_bytes = 0;
}

}  // namespace hone::emulator
