#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/stop.h"

namespace hone {

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;
  std::string body;
  Seconds patience{600};  // how long the server may make no progress
};

struct HttpResponse {
  int status = 0;       // 0 if none came
  std::string failure;  // why the exchange broke off, if it did
  std::optional<Seconds> retry_after;
  std::optional<bool> should_retry;  // the server's own word on that
  bool stopped = false;              // by a stop request
  bool abandoned = false;            // hone gave up on a request that the server may still be working on
};

// What a part of a response's body amounts to.
enum class Received {
  filler,  // it only keeps the connection alive
  progress,
  too_much,  // hang up
};

// POSTs JSON and hands over the body as it arrives.
HttpResponse http_post(const HttpRequest& request, const std::function<Received(std::string_view)>& receive);

}  // namespace hone
