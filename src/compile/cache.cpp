#include "compile/cache.h"

#include <algorithm>

#include "support/error.h"
#include "support/hash.h"
#include "support/stop.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kBlockBytes = 4096;
constexpr Seconds kClaimPoll{0.02};

size_t on_disk(size_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes; }

}  // namespace

Cache::Cache(fs::path folder, size_t capacity) : folder_(std::move(folder)), capacity_(capacity) { prune(); }

void Cache::prune() const {
  std::error_code ignored;  // another process may be pruning too
  std::vector<std::tuple<fs::file_time_type, size_t, fs::path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, ignored)) {
    const auto size = on_disk(entry.file_size(ignored));
    if (!ignored) entries.emplace_back(entry.last_write_time(ignored), size, entry.path());
  }
  std::sort(entries.rbegin(), entries.rend());
  size_t total = 0;
  for (const auto& [time, size, path] : entries) {
    total += size;
    if (total > capacity_) fs::remove(path, ignored);
  }
}

Product Cache::find_or_make(const std::string& key, Seconds patience, const std::function<Product()>& make) const {
  if (std::optional<Product> cached = find(key)) return std::move(*cached);

  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  const fs::path claim = folder_ / (key + ".lock");
  const Clock::time_point start = Clock::now();
  std::optional<FileLock> lock;
  while (!(lock = FileLock::try_acquire(claim)) && Clock::now() - start < patience) pause_for(kClaimPoll);

  std::optional<Product> product = find(key);  // whoever held the claim may have stored it
  if (!product) {
    product = make();
    if (!product->image.empty()) store(key, *product);
  }
  if (lock) fs::remove(claim, ignored);  // a race for the claim only costs a second compile
  return std::move(*product);
}

// An entry is a checksum, two lists of symbols, the log and the image, with a zero byte between each two.
std::optional<Product> Cache::find(const std::string& key) const {
  std::string entry;
  try {
    entry = read_bytes(folder_ / key, 512 * kMiB);
  } catch (const UsageError&) {
    return std::nullopt;
  }
  std::string_view rest = entry;
  const auto next = [&] {
    const std::string_view field = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(field.size() + 1, rest.size()));
    return field;
  };
  const std::string_view checksum = next();
  if (checksum != content_hash({key, rest})) return std::nullopt;

  std::error_code ignored;
  fs::last_write_time(folder_ / key, fs::file_time_type::clock::now(), ignored);
  Product product;
  product.symbols = split_lines(next());
  product.waiting = split_lines(next());
  product.log = next();
  product.image = rest;
  return product;
}

void Cache::store(const std::string& key, const Product& product) const {
  const std::string body =
      join(product.symbols, "\n") + '\0' + join(product.waiting, "\n") + '\0' + product.log + '\0' + product.image;
  write_file(folder_ / key, content_hash({key, body}) + '\0' + body);
  unpruned_ += on_disk(body.size());
  if (unpruned_ < capacity_ / 8) return;
  unpruned_ = 0;
  prune();
}

}  // namespace hone
