#include "support/text.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

#include "support/error.h"

namespace hone {
namespace {

std::string with_newlines(icu::UnicodeString text) {
  std::string bytes;
  if (text.startsWith(icu::UnicodeString(u'\uFEFF'))) text.remove(0, 1);
  return replace_all(replace_all(text.toUTF8String(bytes), "\r\n", "\n"), "\r", "\n");
}

template <typename T>
std::optional<T> parse_whole(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string normalize_text(std::string_view bytes) { return with_newlines(icu::UnicodeString::fromUTF8(bytes)); }

std::string decode_text(std::string_view bytes, const std::string& file) {
  UErrorCode status = U_ZERO_ERROR;
  const auto size = static_cast<int32_t>(bytes.size());
  const char* marked = ucnv_detectUnicodeSignature(bytes.empty() ? "" : bytes.data(), size, nullptr, &status);
  const icu::LocalUConverterPointer converter(ucnv_open(marked != nullptr ? marked : "UTF-8", &status));
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  std::u16string units(bytes.size() + 1, u'\0');
  units.resize(ucnv_toUChars(converter.getAlias(), units.data(), size + 1, bytes.begin(), size, &status));
  std::string text = with_newlines({units.data(), static_cast<int32_t>(units.size())});  // up to the first flaw
  const size_t zero = text.find('\0');
  if (U_SUCCESS(status) != 0 && zero == std::string::npos) return text;
  throw UsageError("{}:{}: this is not UTF-8 text; save the file as UTF-8", file,
                   1 + std::ranges::count(std::string_view(text).substr(0, zero), '\n'));
}

std::string printable(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    const bool c1_control = c == 0xC2 && i + 1 < text.size() && static_cast<unsigned char>(text[i + 1]) < 0xA0;
    if (c1_control) ++i;
    if (c1_control || c == 0x7F || (c < 0x20 && c != '\n' && c != '\t')) {
      result += "\uFFFD";
    } else {
      result += text[i];
    }
  }
  return result;
}

std::string clip(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  size_t end = std::max<size_t>(limit, 3) - 3;
  while (end > 0 && U8_IS_TRAIL(text[end])) --end;
  return std::string(text.substr(0, end)) + "…";
}

// Boost's string algorithms take long to compile, so they are instantiated here alone.

std::string_view trim(std::string_view text) { return boost::trim_copy_if(text, boost::is_any_of(" \t\r\n")); }

std::string lowercase(std::string_view text) { return boost::to_lower_copy(std::string(text)); }

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  return boost::split(parts, text, boost::is_from_range(separator, separator));
}

std::vector<std::string> split_lines(std::string_view text) {
  std::vector<std::string> lines = split(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return boost::join(parts, separator);
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  if (contains(text, from)) text = boost::replace_all_copy(text, from, to);
  return text;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
         std::all_of(text.begin(), text.end(), [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

std::string shell_word(const std::string& text) {
  const bool plain = !text.empty() && text.find_first_of(" \t\n'\"\\$&|;<>()*?[]{}#~`!") == std::string::npos;
  return plain ? text : "'" + replace_all(text, "'", R"('\'')") + "'";
}

std::optional<int64_t> parse_integer(std::string_view text) { return parse_whole<int64_t>(text); }

std::optional<double> parse_number(std::string_view text) {
  const std::optional<double> value = parse_whole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == b[j - 1] ? 0 : 1)});
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row.back();
}

std::string suggest(std::string_view word, const std::vector<std::string>& known) {
  if (known.empty()) return "there are none";
  const std::string typed = lowercase(clip(word, 100));
  const auto distance = [&](const std::string& other) { return edit_distance(typed, lowercase(other)); };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= std::max<size_t>(2, nearest.size() / 3)) return "did you mean \"" + nearest + "\"?";
  return "choose from " + join(known, ", ");
}

}  // namespace hone
