#include "llm/api.h"

#include <fmt/core.h>

#include "support/text.h"

namespace hone::llm {

Piece& Transcript::put(int64_t place, const json& value) {
  piece_bytes += compact_text(value).size();
  return pieces[place] = {value.is_object() ? value : json::object()};
}

void Transcript::append(json& holder, const char* key, const std::string& more) {
  if (!holder[key].is_string()) holder[key] = "";
  holder[key].get_ref<std::string&>() += more;
  piece_bytes += more.size();
}

void Transcript::append_arguments(Piece& piece, const std::string& more) {
  piece.arguments += more;
  piece_bytes += more.size();
  call_bytes += more.size();
}

std::string plain_text(const Round& round) { return trim(round.text).empty() ? "(no text)" : round.text; }

json arguments_object(const std::string& text) {
  const json parsed = parse_in_order(text);
  return parsed.is_object() ? parsed : json::object();
}

std::string made_up_id(const Prompt& prompt, size_t call) {
  for (const Round& round : prompt.history) call += round.calls.size();
  return fmt::format("call{:05}", call + 1);
}

std::string endpoint(const std::string& base, std::string_view version, std::string_view path) {
  const size_t mark = base.find('?');
  if (mark != std::string::npos) {
    if (base.ends_with(path)) return base;
    const char joint = path.find('?') == std::string_view::npos ? '?' : '&';
    return endpoint(base.substr(0, mark), version, path) + joint + base.substr(mark + 1);
  }
  std::string url = base.substr(0, base.find_last_not_of('/') + 1);
  if (url.ends_with(path)) return url;
  if (!url.ends_with(version) && !url.ends_with("/v1")) url += version;
  return url.append(path);
}

}  // namespace hone::llm
