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

// For writing, since NFS grants an exclusive lock on no other descriptor.
Descriptor open_lock(const fs::path& path) {
  // Without O_CREAT first: in a sticky folder, that flag is refused on another user's file.
  Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (file.get() < 0 && errno == EACCES) file = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));  // theirs
  if (file.get() < 0 && errno == ENOENT) file = Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644));
  if (file.get() < 0) throw Error("cannot open the lock {}: {}", path.string(), std::strerror(errno));
  return file;
}

// False only if somebody else holds it.
bool take_lock(const Descriptor& file, int operation, const fs::path& path) {
  while (flock(file.get(), operation) != 0) {
    if (errno == EWOULDBLOCK) return false;
    if (errno == EINTR) continue;
    throw Error("cannot lock {}: {}; the ledger needs a local disk, which --runs chooses", path.string(),
                std::strerror(errno));
  }
  return true;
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
  return decode_text(read_bytes(path, limit), path.string());
}

FileWriter::FileWriter(fs::path path) : path_(std::move(path)) {
  static std::atomic<int> serial = 0;
  std::error_code ignored;
  fs::create_directories(path_.parent_path(), ignored);

  // A rename would replace a device, a pipe or a link instead of writing through it.
  const fs::file_status status = fs::symlink_status(path_, ignored);
  if (!fs::exists(status) || fs::is_regular_file(status))
    draft_ = fmt::format("{}.{}-{}.tmp", path_.string(), getpid(), serial++);
  file_ =
      Descriptor(open(draft_.empty() ? path_.c_str() : draft_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file_.get() < 0) fail();
  if (fs::is_regular_file(status)) fs::permissions(draft_, status.permissions(), ignored);
}

FileWriter::~FileWriter() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void FileWriter::write(std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = ::write(file_.get(), content.data(), content.size());
    if (count < 0 && errno != EINTR) fail();
    if (count > 0) content.remove_prefix(static_cast<size_t>(count));
  }
}

void FileWriter::commit() {
  if (!draft_.empty() && rename(draft_.c_str(), path_.c_str()) != 0) fail();
  draft_.clear();
}

void FileWriter::fail() const {
  throw Error("cannot write {}: {}{}", path_.string(), std::strerror(errno),
              errno == EFBIG ? " (see `ulimit -f`)" : "");
}

void write_file(const fs::path& path, std::string_view content) {
  FileWriter file(path);
  file.write(content);
  file.commit();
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
  take_lock(file, LOCK_EX, path);
  return FileLock(std::move(file));
}

std::optional<FileLock> FileLock::try_acquire(const fs::path& path) {
  Descriptor file = open_lock(path);
  if (!take_lock(file, LOCK_EX | LOCK_NB, path)) return std::nullopt;
  return FileLock(std::move(file));
}

FileLock FileLock::await(const fs::path& path) {
  for (;; pause_for(Seconds(0.1))) {
    if (std::optional<FileLock> lock = try_acquire(path)) return std::move(*lock);
  }
}

bool FileLock::is_held(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file.get() >= 0 && flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

}  // namespace hone
