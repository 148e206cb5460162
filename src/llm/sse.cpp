#include "llm/sse.h"

#include <utility>

namespace hone {

std::vector<std::string> SseParser::feed(std::string_view bytes) {
  std::vector<std::string> events;
  for (size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    std::string line = std::exchange(line_, {}).append(bytes.substr(0, end));
    bytes.remove_prefix(end + 1);
    if (line.ends_with('\r')) line.pop_back();

    if (line.starts_with("data:")) {
      data_.append(data_.empty() ? "" : "\n").append(line, line.starts_with("data: ") ? 6 : 5);
    } else if (line.empty()) {
      if (!data_.empty()) events.push_back(std::exchange(data_, {}));
    } else if (!line.starts_with(':') && !line.starts_with("event:") && !line.starts_with("id:") &&
               !line.starts_with("retry:")) {
      other_ += line + "\n";
    }
  }
  line_ += bytes;
  return events;
}

}  // namespace hone
