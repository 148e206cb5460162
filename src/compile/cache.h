#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "compile/job.h"
#include "support/files.h"

namespace hone {

// Compiled images on disk, by the hash of all that went into them. Processes may share the folder.
class Cache {
 public:
  // Drops the entries that were used longest ago until the rest fit in `capacity` bytes: now, and whenever it has
  // stored another eighth of that.
  explicit Cache(fs::path folder, size_t capacity = 2048 * kMiB);

  // The entry, or else what `make` returns, which is stored if it has an image. Whoever wants the same entry meanwhile
  // waits for it, for up to `patience`.
  Product find_or_make(const std::string& key, Seconds patience, const std::function<Product()>& make) const;

 private:
  // A damaged entry counts as missing.
  [[nodiscard]] std::optional<Product> find(const std::string& key) const;
  void store(const std::string& key, const Product& product) const;
  void prune() const;

  fs::path folder_;
  size_t capacity_;
  mutable std::atomic<size_t> unpruned_ = 0;
};

}  // namespace hone
