#include "compile/cache.h"

#include <gtest/gtest.h>

#include <future>

namespace hone::test {
namespace {

constexpr Seconds kCachePatience{600};

std::function<Product()> making(const std::string& image) {
  return [image] {
    Product product;
    product.image = image;
    return product;
  };
}

TEST(Cache, KeepsWhatWasMadeButNotAFailure) {
  const TempDir folder;
  const Cache cache(folder.path() / "new");
  EXPECT_EQ(cache.find_or_make("key", kCachePatience, making("")).image, "");
  EXPECT_EQ(cache.find_or_make("key", kCachePatience, making("first")).image, "first");
  EXPECT_EQ(cache.find_or_make("key", kCachePatience, making("second")).image, "first");
}

TEST(Cache, MakesADamagedEntryAgain) {
  const TempDir folder;
  const Cache cache(folder.path());
  cache.find_or_make("key", kCachePatience, making("first"));
  write_file(folder.path() / "key", read_bytes(folder.path() / "key", kMiB) + "x");
  EXPECT_EQ(cache.find_or_make("key", kCachePatience, making("second")).image, "second");
}

TEST(Cache, WaitsForWhoeverMakesTheEntryUntilItsPatienceEnds) {
  const TempDir folder;
  const Cache cache(folder.path());
  std::future<Product> patient;
  cache.find_or_make("key", kCachePatience, [&] {
    EXPECT_EQ(cache.find_or_make("key", Seconds(0.05), making("")).image, "");
    patient = std::async(std::launch::async, [&] { return cache.find_or_make("key", kCachePatience, making("own")); });
    EXPECT_EQ(patient.wait_for(Seconds(0.2)), std::future_status::timeout);
    return making("first")();
  });
  EXPECT_EQ(patient.get().image, "first");
}

}  // namespace
}  // namespace hone::test
