#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hone {

// Server-sent events from bytes that may be split anywhere.
class SseParser {
 public:
  // Returns the data of the events that these bytes complete.
  std::vector<std::string> feed(std::string_view bytes);

  // What has come that is not part of any event: an error's body, or the answer of a server that does not stream.
  [[nodiscard]] const std::string& other_text() const { return other_; }

  [[nodiscard]] size_t buffered() const { return line_.size() + data_.size() + other_.size(); }

 private:
  std::string line_;
  std::string data_;
  std::string other_;
};

}  // namespace hone
