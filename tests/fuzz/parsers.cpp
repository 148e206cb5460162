// libFuzzer's way into the parsers that hone wrote. The first byte chooses one. Only their own errors may come out.
#include <cstring>

#include "leaderboard/popcorn_output.h"
#include "llm/reader.h"
#include "model/candidate.h"
#include "model/outcome.h"
#include "model/plan.h"
#include "search/reply.h"
#include "support/error.h"
#include "support/npy.h"
#include "support/text.h"

namespace hone {
namespace {

// However the bytes are split, the reply is the same.
void stream(const llm::Api& api, std::string_view bytes) {
  const auto read = [&](size_t piece) {
    llm::Reader reader(api);
    for (size_t at = 0; at < bytes.size(); at += piece) reader.feed(bytes.substr(at, piece));
    HttpResponse response{200};
    return reader.finish(response);
  };
  const Completion whole = read(bytes.size() + 1);
  const Completion split = read(3);
  if (whole.end != split.end || whole.answer.text != split.answer.text) std::abort();
}

void parse(char which, const std::string& bytes) {
  if (which == 'a') stream(llm::kAnthropic, bytes);
  if (which == 'c') stream(llm::kOpenAiChat, bytes);
  if (which == 'g') stream(llm::kGemini, bytes);
  if (which == 'o') stream(llm::kOpenAiResponses, bytes);
  if (which == 'r') {
    idea_of(bytes);
    fingerprint({source_from(bytes, "int a;\n  int b;\nint a;\n")});
  }
  if (which == 'k') declared_knobs(bytes);
  if (which == 'p') {
    Words words(bytes.size() / sizeof(int64_t));
    if (!words.empty()) std::memcpy(words.data(), bytes.data(), words.size() * sizeof(int64_t));
    decode_plan(words);
  }
  if (which == 'n') parse_npy(bytes, "a.npy");
  if (which == 's') {
    const std::string text = normalize_text(bytes);
    for (const std::optional<int> status : {std::optional<int>(), {0}, {1}}) read_popcorn_output(status, text, text);
    read_popcorn_listing(text);
    read_board_record(bytes);
  }
}

}  // namespace
}  // namespace hone

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    if (size > 0) hone::parse(data[0], {data + 1, size - 1});
  } catch (const hone::Fault&) {
  } catch (const hone::UsageError&) {
  }
  return 0;
}
