#include "support/errand.h"

#include <fstream>
#include <thread>

#include "support/text.h"

namespace hone {
namespace {

// Descriptor 3 closes when hone dies, however it does, and that ends the program too.
constexpr const char* kWrapper = R"(folder=$1; shift
{ read -r _ <&3; kill -s KILL 0; } &
"$@" <"$folder/in" >>"$folder/out" 2>>"$folder/err" 3>&-
echo $? >"$folder/status")";

}  // namespace

Errand::Errand(const std::vector<std::string>& command, std::string_view input, const Environment& environment) {
  write_file(folder_.path() / "in", input);
  for (const char* name : {"out", "err", "status"}) write_file(folder_.path() / name, "");
  std::vector<std::string> wrapped{"/bin/sh", "-c", kWrapper, "sh", folder_.path()};
  wrapped.insert(wrapped.end(), command.begin(), command.end());
  child_.emplace(wrapped, environment);
}

std::optional<int> Errand::status() const {
  std::this_thread::sleep_for(Seconds(0.02));
  const std::optional<int64_t> code = parse_integer(trim(read("status", 16)));
  return code ? std::optional(static_cast<int>(*code)) : std::nullopt;
}

std::string Errand::read(const char* name, size_t limit) const {
  const fs::path path = folder_.path() / name;
  std::string bytes(std::min<size_t>(limit, fs::file_size(path)), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return normalize_text(bytes);
}

}  // namespace hone
