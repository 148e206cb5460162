#include "core/worker_settings.h"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr std::string_view kScheme = "ssh://";
constexpr size_t kLongestAddress = 4096;

// ssh puts a host's and a user's name into the shell command of a ProxyCommand as they are.
bool is_plain_name(std::string_view name, std::string_view punctuation) {
  return !name.empty() && !name.starts_with('-') && std::ranges::all_of(name, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || punctuation.find(c) != std::string_view::npos;
  });
}

}  // namespace

std::string SshHost::name() const {
  return fmt::format("{}{}{}{}", kScheme, user.empty() ? "" : user + "@", contains(host, ":") ? "[" + host + "]" : host,
                     port.empty() ? "" : ":" + port);
}

SshHost parse_ssh_host(const std::string& address) {
  const auto refuse = [&](std::string_view why) {
    return UsageError(R"("{}" {}; write ssh://[USER@]HOST[:PORT][/PATH/TO/hone])", printable(clip(address, 200)), why);
  };
  if (!address.starts_with(kScheme)) throw refuse("does not start with ssh://");
  if (address.size() > kLongestAddress) throw refuse("is too long");
  if (std::ranges::any_of(address, [](unsigned char c) { return std::iscntrl(c) != 0; })) {
    throw refuse("has a control character");
  }

  SshHost parsed{.host = address.substr(kScheme.size())};
  std::string& host = parsed.host;
  if (const size_t slash = host.find('/'); slash != std::string::npos) {
    if (slash + 1 < host.size()) parsed.program = host.substr(host.compare(slash, 3, "/~/") == 0 ? slash + 1 : slash);
    host.resize(slash);
  }
  if (const size_t at = host.rfind('@'); at != std::string::npos) {
    parsed.user = host.substr(0, at);
    host.erase(0, at + 1);
    if (contains(parsed.user, ":")) throw UsageError("an ssh:// address takes no password; log in with a key");
    if (!is_plain_name(parsed.user, "._-@+")) throw refuse("has no plain user name; set `User` in ~/.ssh/config");
  }
  if (const size_t colon = host.rfind(':'); colon != std::string::npos && !host.ends_with(']')) {
    const int64_t port = parse_integer(std::string_view(host).substr(colon + 1)).value_or(0);
    if (port < 1 || port > 65535) throw refuse("has no port from 1 to 65535 after its colon");
    parsed.port = std::to_string(port);
    host.resize(colon);
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (!is_plain_name(host, bracketed ? ":.%" : "._-+")) {
    throw refuse("has no plain host name (letters, digits and . _ - +, with no dash in front)");
  }
  return parsed;
}

}  // namespace hone
