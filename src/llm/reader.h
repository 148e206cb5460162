#pragma once

#include "llm/api.h"
#include "llm/http.h"
#include "llm/sse.h"

namespace hone::llm {

// Turns the bytes of one response into how the reply ended.
class Reader {
 public:
  explicit Reader(const Api& api) : api_(api) {}

  Received feed(std::string_view bytes);

  // Without usage, and with any secret that the server has quoted. Adds a wait that the body names to the response.
  Completion finish(HttpResponse& response);

  [[nodiscard]] const Transcript& transcript() const { return transcript_; }

  // All that the server has said about an error, its codes included.
  [[nodiscard]] std::string error_body() const;

 private:
  void take(const json& event);
  [[nodiscard]] size_t progress() const;
  [[nodiscard]] bool too_long() const;
  [[nodiscard]] Completion failure(HttpResponse& response) const;
  [[nodiscard]] Completion ending(const HttpResponse& response) const;

  const Api& api_;
  SseParser events_;
  Transcript transcript_;
};

}  // namespace hone::llm
