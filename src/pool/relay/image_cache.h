#pragma once

#include <map>
#include <string>

#include "support/files.h"
#include "worker/protocol.h"

namespace hone {

// Most of a request is compiled code that the request before it carried too. So an image crosses a connection once, and
// after that its hash does. Each end has one of these, and both see the same requests in the same order.
class ImageCache {
 public:
  explicit ImageCache(size_t most_bytes = 128 * kMiB) : most_bytes_(most_bytes) {}

  void abbreviate(Request& request);
  void restore(Request& request);

 private:
  void forget_if_full();

  size_t most_bytes_;
  size_t bytes_ = 0;
  std::map<std::string, std::string> images_;  // by hash; the sender keeps only the hashes
};

}  // namespace hone
