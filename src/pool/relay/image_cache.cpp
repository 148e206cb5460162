#include "pool/relay/image_cache.h"

#include "support/hash.h"

namespace hone {
namespace {

constexpr size_t kHashBytes = 32;

std::vector<std::string*> images_of(Request& request) {
  std::vector<std::string*> images;
  const auto add = [&](Program& program) {
    for (std::string& image : program.images) images.push_back(&image);
  };
  std::visit(
      [&](auto& asked) {
        if constexpr (requires { asked.program; }) add(asked.program);
        if constexpr (requires { asked.work; }) {
          add(asked.work.program);
          add(asked.work.problem);
        }
        if constexpr (requires { asked.champion; }) {
          if (asked.champion) add(*asked.champion);
        }
      },
      request);
  return images;
}

}  // namespace

// An image travels as its hash, and the first time its bytes follow.
void ImageCache::abbreviate(Request& request) {
  forget_if_full();
  for (std::string* image : images_of(request)) {
    const std::string hash = content_hash({*image});
    const bool is_new = images_.try_emplace(hash).second;
    bytes_ += is_new ? image->size() : 0;
    *image = is_new ? hash + *image : hash;
  }
}

void ImageCache::restore(Request& request) {
  forget_if_full();
  for (std::string* image : images_of(request)) {
    const auto [known, is_new] = images_.try_emplace(image->substr(0, kHashBytes), *image, kHashBytes);
    bytes_ += is_new ? known->second.size() : 0;
    *image = known->second;
  }
}

void ImageCache::forget_if_full() {
  if (bytes_ <= most_bytes_) return;
  images_.clear();
  bytes_ = 0;
}

}  // namespace hone
