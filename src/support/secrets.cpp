#include "support/secrets.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <utility>

#include "support/process.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kShortest = 8;  // a placeholder such as "none" may well be a word of the kernel
constexpr std::string_view kBlank = "[a key]";
constexpr std::string_view kSeparators = " \t\n\"'`=:,;&?|(){}[]<>";

constexpr std::array<std::string_view, 13> kKeyPrefixes{
    "sk-", "sk_", "AIza", "gsk_", "hf_", "xai-", "nvapi-", "pplx-", "csk-", "tgp_", "ghp_", "github_pat_", "glpat-"};

bool is_key_letter(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '-' || letter == '_'; }
bool is_digit(unsigned char letter) { return std::isdigit(letter) != 0; }

// The longest runs of characters that `belongs` accepts. The views point into the text.
std::vector<std::string_view> words_of(std::string_view text, bool (*belongs)(unsigned char)) {
  std::vector<std::string_view> words;
  for (std::string_view::iterator at = text.begin(); at != text.end();) {
    const std::string_view::iterator start = std::find_if(at, text.end(), belongs);
    at = std::find_if_not(start, text.end(), belongs);
    if (start != at) words.emplace_back(start, at);
  }
  return words;
}

// Whether it has a stretch that no person would choose as a name: long, and often changing between digits, capitals
// and small letters.
bool has_random_part(std::string_view word, size_t least) {
  const auto kind = [](unsigned char letter) { return is_digit(letter) ? 0 : std::isupper(letter) != 0 ? 1 : 2; };
  const auto parts = words_of(word, [](unsigned char letter) { return std::isalnum(letter) != 0; });
  return std::ranges::any_of(parts, [&](std::string_view part) {
    size_t changes = 0;
    for (size_t i = 1; i < part.size(); ++i) changes += kind(part[i]) != kind(part[i - 1]) ? 1 : 0;
    return part.size() >= least && 4 * changes >= part.size() && std::ranges::any_of(part, is_digit);
  });
}

// A prefix that ends in an underscore can also start a name in code.
bool is_provider_key(std::string_view word) {
  return std::ranges::any_of(kKeyPrefixes, [&](std::string_view prefix) {
    return word.starts_with(prefix) && word.size() >= 20 && (!prefix.ends_with('_') || has_random_part(word, 16));
  });
}

// The value that `word` gives to the name before it, if any: all that is in quotes, or else the word.
std::string_view value_after(std::string_view setting, std::string_view name, std::string_view word) {
  const std::string_view gap(name.end(), word.begin());
  const std::string scheme = lowercase(name);
  const bool assigned = gap.find_first_of("=:") != std::string_view::npos || name.starts_with('-');
  if (scheme != "bearer" && !(scheme == "basic" && gap == " ") && !(assigned && is_secret_name(name))) return {};
  const bool ended = gap.find_first_of(name.starts_with('-') ? "{(;&|" : "{(;&|,") != std::string_view::npos;
  if (ended || word.starts_with('$') || word.starts_with('-')) return {};
  const std::string_view rest = setting.substr(static_cast<size_t>(word.data() - setting.data()));
  if (gap.ends_with('"') || gap.ends_with('\'')) return rest.substr(0, rest.find(gap.back()));
  return rest.substr(0, rest.find_first_of(" \t\n\"'`,;&|)}]"));
}

}  // namespace

bool is_secret_name(std::string_view name) {
  const std::string lower = lowercase(name);
  const auto parts = words_of(lower, [](unsigned char letter) { return std::isalpha(letter) != 0; });
  constexpr std::array<std::string_view, 8> kPlaces{"env", "file", "path", "dir", "sock", "url", "id", "name"};
  if (parts.empty() || std::ranges::count(kPlaces, parts.back()) > 0) return false;
  return std::ranges::any_of(parts, [](std::string_view part) {
    return part.ends_with("key") || part.ends_with("token") || contains(part, "secret") || contains(part, "passw") ||
           part == "pass" || part == "auth" || part == "authorization" || part == "cookie" || part == "credential";
  });
}

bool looks_like_key(std::string_view word) { return is_provider_key(word) || has_random_part(word, 24); }

std::vector<std::string> secrets_in(std::string_view setting) {
  std::vector<std::string> secrets;
  const auto words = words_of(setting, [](unsigned char letter) {
    return kSeparators.find(static_cast<char>(letter)) == std::string_view::npos;
  });
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string_view value = value_after(setting, words[i - 1], words[i]);
    if (!value.empty() && lowercase(value) != "bearer") secrets.emplace_back(value);
  }
  for (const std::string_view word : words_of(setting, is_key_letter)) {
    // A folder may be named by a hash.
    const bool in_path = word.data() != setting.data() && *(word.data() - 1) == '/';
    if (in_path ? is_provider_key(word) : looks_like_key(word) || word.starts_with("sk-")) secrets.emplace_back(word);
  }
  for (size_t at = setting.find("://"); at != std::string_view::npos; at = setting.find("://", at + 1)) {
    const std::string_view host = setting.substr(at + 3, setting.find_first_of("/ ", at + 3) - at - 3);
    const size_t end = host.rfind('@');
    if (end == std::string_view::npos) continue;
    secrets.emplace_back(host.substr(0, end));
    if (const size_t colon = host.find(':'); colon < end) secrets.emplace_back(host.substr(colon + 1, end - colon - 1));
  }
  return secrets;
}

std::string without_known_secrets(std::string text, std::vector<std::string> known) {
  for (const auto& [name, value] : whole_environment()) {
    if (is_secret_name(name)) known.emplace_back(trim(value));
  }
  std::ranges::sort(known, std::greater(), &std::string::size);  // one may hold another
  for (const std::string& secret : known) {
    if (secret.size() >= kShortest) text = replace_all(std::move(text), secret, kBlank);
  }
  return text;
}

std::string without_secrets(std::string text, std::vector<std::string> known) {
  text = without_known_secrets(std::move(text), std::move(known));
  std::string safe;
  const char* copied = text.data();
  for (const std::string_view word : words_of(text, is_key_letter)) {
    // Code such as sk-first_key_of_tile has the form too, but nothing random.
    if (!is_provider_key(word) || !has_random_part(word, 12)) continue;
    safe.append(copied, word.begin()).append(kBlank);
    copied = word.data() + word.size();
  }
  return safe.append(text, static_cast<size_t>(copied - text.data()));
}

}  // namespace hone
