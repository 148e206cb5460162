#include "support/safetensors.h"

#include <nlohmann/json.hpp>

#include <cstring>

#include "support/error.h"
#include "support/files.h"
#include "support/json_fields.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr uint64_t kHeaderLimit = 16 * kMiB;

}  // namespace

std::map<std::string, Safetensor> parse_safetensors(std::string_view bytes, const std::string& name) {
  const auto refuse = [&](const std::string& cause) {
    return UsageError("{}: {}; write it with safetensors.torch.save_file", name, cause);
  };
  uint64_t length = 0;
  if (bytes.size() < sizeof length) throw refuse("the header is cut short");
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes.remove_prefix(sizeof length);
  if (length > bytes.size() || length > kHeaderLimit)
    throw refuse("the header is cut short, or over the limit of 16 MiB");
  const nlohmann::json header = parse_shallow(std::string(bytes.substr(0, length)));
  if (!header.is_object()) throw refuse("the header is damaged");
  bytes.remove_prefix(length);

  std::map<std::string, Safetensor> tensors;
  uint64_t unclaimed = bytes.size();  // or tensors that overlap could multiply the file in memory
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") continue;
    const std::string key = clip(item.key(), 60);
    try {
      const auto [start, end] = item.value().at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
      if (start > end || end > bytes.size() || end - start > unclaimed)
        throw refuse(fmt::format("the data of {} is cut short", key));
      unclaimed -= end - start;
      tensors[item.key()] = {item.value().at("dtype"), item.value().at("shape"),
                             std::string(bytes.substr(start, end - start))};
    } catch (const nlohmann::json::exception&) {
      throw refuse(fmt::format("the header does not describe {}", key));
    }
  }
  return tensors;
}

std::string format_safetensors(const std::string& name, const Safetensor& tensor) {
  std::string header =
      nlohmann::json{
          {"__metadata__", {{"written_by", "hone"}}},
          {name, {{"dtype", tensor.dtype}, {"shape", tensor.dims}, {"data_offsets", {0, tensor.data.size()}}}}}
          .dump();
  header.append((8 - header.size() % 8) % 8, ' ');
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + tensor.data;
}

}  // namespace hone
