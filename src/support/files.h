#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace hone {

namespace fs = std::filesystem;

constexpr size_t kMiB = size_t{1} << 20;

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_;
};

// Both throw UsageError if the file cannot be read or holds more than `limit` bytes. Pipes work too.
std::string read_bytes(const fs::path& path, size_t limit);
std::string read_text(const fs::path& path, size_t limit = kMiB);  // through decode_text()

// Writes a file so that readers see the old content or the new, never a part. Creates missing folders. Throws Error.
class FileWriter {
 public:
  explicit FileWriter(fs::path path);
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;
  ~FileWriter();  // without commit(), the old content stays

  void write(std::string_view content);
  void commit();

 private:
  [[noreturn]] void fail() const;

  fs::path path_;
  std::string draft_;  // empty if the path is written in place
  Descriptor file_;
};

void write_file(const fs::path& path, std::string_view content);

// A folder that is removed with its owner.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// An exclusive lock that the kernel releases when its holder dies.
class FileLock {
 public:
  static FileLock acquire(const fs::path& path);
  static FileLock await(const fs::path& path);  // for long waits: a stop request throws Interrupted
  static std::optional<FileLock> try_acquire(const fs::path& path);
  static bool is_held(const fs::path& path);

 private:
  explicit FileLock(Descriptor file) : file_(std::move(file)) {}
  Descriptor file_;
};

}  // namespace hone
