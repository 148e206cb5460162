#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>
#include <vector>

#include "support/paths.h"

namespace hone {

// Owns a libcurl handle and the headers that it sends. It is safe in any thread.
class Curl {
 public:
  Curl(const std::string& url, const std::vector<std::string>& headers) {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (started == CURLE_OK) handle_.reset(curl_easy_init());
    if (!handle_) return;
    curl_slist* list = nullptr;
    for (const std::string& header : headers) list = curl_slist_append(list, header.c_str());
    headers_.reset(list);
    curl_easy_setopt(get(), CURLOPT_URL, url.c_str());
    curl_easy_setopt(get(), CURLOPT_HTTPHEADER, list);
    curl_easy_setopt(get(), CURLOPT_NOPROGRESS, 0L);  // the progress callback is what sees a stop request
    curl_easy_setopt(get(), CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(get(), CURLOPT_TCP_KEEPALIVE, 1L);  // routers drop a connection that is silent for minutes
    // The curl program reads these variables, and the library does not. Of the files, the last one that is set holds.
    for (const char* name : {"REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
      if (const auto file = environment_variable(name)) curl_easy_setopt(get(), CURLOPT_CAINFO, file->c_str());
    }
    if (const auto folder = environment_variable("SSL_CERT_DIR"))
      curl_easy_setopt(get(), CURLOPT_CAPATH, folder->c_str());
  }

  [[nodiscard]] CURL* get() const { return handle_.get(); }  // null if libcurl did not start

 private:
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{nullptr, curl_easy_cleanup};
};

}  // namespace hone
