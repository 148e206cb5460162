#include "support/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>

#include "support/error.h"
#include "support/stop.h"
#include "support/text.h"

namespace hone {
namespace {

bool write_all(int fd, std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = write(fd, content.data(), content.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) content.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

Descriptor open_lock(const fs::path& path) {
  // Without O_CREAT first: in a sticky folder, that flag is refused on another user's file.
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) file = Descriptor(open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0644));
  if (file.get() < 0) throw Error("cannot open the lock {}: {}", path.string(), std::strerror(errno));
  return file;
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

std::string read_bytes(const fs::path& path, size_t limit) {
  const auto unreadable = [&] { return UsageError("cannot read {}: {}", path.string(), std::strerror(errno)); };
  const auto too_large = [&] { return UsageError("{} is over the limit of {} MiB", path.string(), limit / kMiB); };
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) throw unreadable();
  if (fs::is_regular_file(path) && fs::file_size(path) > limit) throw too_large();

  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (const ssize_t count = read(file.get(), chunk.data(), chunk.size())) {
    if (count < 0) throw unreadable();
    bytes.append(chunk.data(), static_cast<size_t>(count));
    if (bytes.size() > limit) throw too_large();
  }
  return bytes;
}

std::string read_text(const fs::path& path, size_t limit) {
  std::string text = normalize_text(read_bytes(path, limit));
  if (text.find('\0') != std::string::npos) throw UsageError("{} is not a text file; save it as UTF-8", path.string());
  return text;
}

void write_file(const fs::path& path, std::string_view content) {
  static std::atomic<int> serial = 0;
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);

  // A rename would replace a device, a pipe or a link instead of writing through it.
  const fs::file_status status = fs::symlink_status(path, ignored);
  const bool in_place = fs::exists(status) && !fs::is_regular_file(status);
  const std::string target = in_place ? path.string() : fmt::format("{}.{}-{}.tmp", path.string(), getpid(), serial++);
  const Descriptor file(open(target.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.get() >= 0 && write_all(file.get(), content) && (in_place || rename(target.c_str(), path.c_str()) == 0)) {
    return;
  }
  const std::string cause = std::strerror(errno);
  if (!in_place) unlink(target.c_str());
  throw Error("cannot write {}: {}", path.string(), cause);
}

TempDir::TempDir() {
  std::string name = (fs::temp_directory_path() / "hone-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw Error("cannot create {}: {}", name, std::strerror(errno));
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

FileLock FileLock::acquire(const fs::path& path) {
  Descriptor file = open_lock(path);
  while (flock(file.get(), LOCK_EX) != 0) {
    if (errno != EINTR) throw Error("cannot lock {}: {}", path.string(), std::strerror(errno));
  }
  return FileLock(std::move(file));
}

std::optional<FileLock> FileLock::try_acquire(const fs::path& path) {
  Descriptor file = open_lock(path);
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) return std::nullopt;
  return FileLock(std::move(file));
}

FileLock FileLock::await(const fs::path& path) {
  for (;; pause_for(Seconds(0.1))) {
    if (std::optional<FileLock> lock = try_acquire(path)) return std::move(*lock);
  }
}

bool FileLock::is_held(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file.get() >= 0 && flock(file.get(), LOCK_SH | LOCK_NB) != 0;
}

}  // namespace hone
