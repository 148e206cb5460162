// libFuzzer's way into the parsers that hone wrote. The first byte chooses one. Only their own errors may come out.
#include <algorithm>
#include <cstring>

#include "agent/reply.h"
#include "board/popcorn_output.h"
#include "compile/diagnostics.h"
#include "compile/host_source.h"
#include "compile/ptx.h"
#include "core/candidate.h"
#include "core/formula_inverse.h"
#include "core/formula_value.h"
#include "core/includes.h"
#include "core/outcome.h"
#include "core/worker_settings.h"
#include "executor/plan.h"
#include "llm/length_error.h"
#include "llm/reader.h"
#include "mcp/protocol.h"
#include "settings/yaml_tree.h"
#include "support/error.h"
#include "support/npy.h"
#include "support/safetensors.h"
#include "support/secrets.h"
#include "support/text.h"
#include "tools/tools.h"

namespace hone {
namespace {

// However the bytes are split, the reply is the same.
void stream(const llm::Api& api, std::string_view bytes) {
  const auto read = [&](size_t piece) {
    llm::Reader reader(api);
    for (size_t at = 0; at < bytes.size(); at += piece) reader.feed(bytes.substr(at, piece));
    HttpResponse response{200};
    Completion reply = reader.finish(response);
    reply.native = compact_text(api.message(reader.transcript(), {}).native);
    return reply;
  };
  const Completion whole = read(bytes.size() + 1);
  const Completion split = read(3);
  if (whole.end != split.end || whole.answer.text != split.answer.text || whole.native != split.native) std::abort();
}

// A dimension that is found from a size gives that size.
void formula(std::string_view text) {
  const Expression expression = parse_formula(text, {"m", "n"});
  Shape shape{{7, 1024}};
  real_value(expression, shape);
  if (!is_invertible(expression, 1)) return;
  const std::optional<int64_t> found = invert(expression, 1, 32, shape);
  if (!found) return;
  shape.dims[1] = *found;
  const std::optional<Fraction> size = exact_value(expression, shape);
  if (!size || size->numerator != 32 || size->denominator != 1) std::abort();
}

void source(const std::string& text) {
  declared_knobs({text});
  for (const Include& include : find_includes(text)) is_header_name(include.name);
  if (std::ranges::count(for_emulator(text), '\n') != std::ranges::count(text, '\n')) std::abort();
}

void tool_arguments(const std::string& text) {
  for (const char* name : {"check", "edit"}) {
    try {
      static_cast<void>(ToolArguments(find_tool(name)->definition, text).knobs());
    } catch (const UsageError&) {
      continue;
    }
  }
}

void mcp_line(const std::string& line) {
  for (const mcp::Incoming& incoming : mcp::read_line(line, {"", episode_tools()})) {
    if (incoming.request) mcp::progress_line(*incoming.request, std::ssize(mcp::result_line(*incoming.request, {})));
  }
}

void parse(char which, const std::string& bytes) {
  if (which == 'a') stream(llm::kAnthropic, bytes);
  if (which == 'c') stream(llm::kOpenAiChat, bytes);
  if (which == 'g') stream(llm::kGemini, bytes);
  if (which == 'o') stream(llm::kOpenAiResponses, bytes);
  if (which == 'r') {
    idea_of(bytes);
    const Candidate parent{.source = "#include \"t.cuh\"\nint a;\n  int b;\nint a;\n",
                           .headers = {{"t.cuh", "int c;\n"}}};
    fingerprint(candidate_from(bytes, parent, {}, {"t.cuh"}));
  }
  if (which == 'j') tool_arguments(bytes);
  if (which == 'm') mcp_line(bytes);
  if (which == 'k') source(bytes);
  if (which == 'f') formula(bytes);
  if (which == 'y') parse_yaml(decode_text(bytes, "a.yaml"), "a.yaml");
  if (which == 'h') parse_ssh_host(bytes);
  if (which == 't') parse_safetensors(bytes, "a.safetensors");
  if (which == 'x') {
    functions_that_reach(bytes, "griddepcontrol.wait");
    read_usage(bytes, "k", "k");
    read_slowdowns(bytes, {"k"}, {"k"});
    first_error(bytes);
  }
  if (which == 'e') {
    llm::read_length_error(400, bytes, 64000);
    quotable(bytes);
  }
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
