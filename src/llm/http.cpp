#include "llm/http.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/curl.h"
#include "support/text.h"

namespace hone {
namespace {

struct Transfer {
  const std::function<Received(std::string_view)>& receive;
  Seconds patience;
  Clock::time_point last_progress = Clock::now();

  [[nodiscard]] bool stalled() const { return Clock::now() - last_progress > patience; }
};

size_t on_data(char* data, size_t /*one*/, size_t size, void* state) {
  auto& transfer = *static_cast<Transfer*>(state);
  const Received received = transfer.receive({data, size});
  if (received == Received::progress) transfer.last_progress = Clock::now();
  return received == Received::too_much ? 0 : size;
}

std::string header_of(CURL* curl, const char* name) {
  curl_header* header = nullptr;
  return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : "";
}

int on_tick(void* state, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return stop_requested() || static_cast<Transfer*>(state)->stalled() ? 1 : 0;
}

}  // namespace

HttpResponse http_post(const HttpRequest& request, const std::function<Received(std::string_view)>& receive) {
  std::vector<std::string> headers = request.headers;
  const auto is_type = [](const std::string& header) { return lowercase(header).starts_with("content-type:"); };
  if (std::ranges::none_of(headers, is_type)) headers.emplace_back("Content-Type: application/json");
  headers.emplace_back("Expect:");
  const Curl handle(request.url, headers);
  if (handle.get() == nullptr) return {.failure = "libcurl did not start"};

  Transfer transfer{receive, request.patience};
  std::array<char, CURL_ERROR_SIZE> message{};
  CURL* curl = handle.get();
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 30L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, message.data());
  const CURLcode result = curl_easy_perform(curl);

  long status = 0;
  curl_off_t wait = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &wait);
  HttpResponse response{static_cast<int>(status)};
  if (wait > 0) response.retry_after = Seconds(wait);  // whole seconds, or a date
  if (const auto seconds = parse_number(header_of(curl, "retry-after"))) response.retry_after = Seconds(*seconds);
  if (const auto ms = parse_number(header_of(curl, "retry-after-ms"))) response.retry_after = Seconds(*ms / 1e3);
  if (const std::string word = header_of(curl, "x-should-retry"); !word.empty()) response.should_retry = word == "true";
  curl_off_t sent = 0;
  curl_easy_getinfo(curl, CURLINFO_SIZE_UPLOAD_T, &sent);
  response.stopped = result != CURLE_OK && stop_requested();
  response.abandoned = result == CURLE_ABORTED_BY_CALLBACK && sent > 0 && status < 300;
  if (result == CURLE_ABORTED_BY_CALLBACK) {
    response.failure =
        fmt::format("the server made no progress for {:g} s (patience_seconds)", request.patience.count());
  } else if (result != CURLE_OK) {
    response.failure = message[0] != 0 ? message.data() : curl_easy_strerror(result);
    if (result == CURLE_PEER_FAILED_VERIFICATION) response.failure += " (name a private authority in SSL_CERT_FILE)";
  }
  return response;
}

}  // namespace hone
