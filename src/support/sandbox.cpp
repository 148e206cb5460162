#include "support/sandbox.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr uint64_t kEveryAccess = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;  // all that Landlock's first version knows
constexpr uint64_t kRead = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr uint64_t kFileAccess =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE;

// Not all of /usr: containers often keep the user's own files in /usr/src or /usr/local.
constexpr std::string_view kSystemPaths =
    "/bin /lib /lib64 /usr/bin /usr/include /usr/lib /usr/lib64 /usr/libexec /etc/ld.so.cache /dev/null /proc/self";

// What computing, loading a library and reporting a fault take. Every other call fails with EPERM.
constexpr std::string_view kComputeCalls =
    "read write readv writev pread64 pwrite64 lseek close open openat stat lstat fstat newfstatat statx access "
    "faccessat faccessat2 readlink readlinkat getcwd getdents64 fcntl poll ppoll sendto recvfrom mmap munmap mremap "
    "mprotect madvise brk futex exit exit_group rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack getpid gettid "
    "getuid geteuid getgid getegid getrandom getrlimit getrusage sysinfo uname times sched_yield sched_getaffinity "
    "clock_gettime clock_nanosleep nanosleep gettimeofday memfd_create pipe pipe2 restart_syscall";

// What a compiler driver adds. The files that these reach are limited by Landlock.
constexpr std::string_view kProgramCalls =
    "clone clone3 fork vfork execve wait4 dup dup2 dup3 close_range arch_prctl set_tid_address set_robust_list rseq "
    "mkdir mkdirat unlink unlinkat ftruncate fallocate umask fchmod";

bool has_landlock() { return syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION) >= 1; }
bool has_seccomp() { return seccomp_api_get() >= 2; }

void allow_path(const Descriptor& ruleset, const fs::path& path, uint64_t access) {
  const Descriptor handle(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (handle.get() < 0) return;
  const landlock_path_beneath_attr rule{fs::is_directory(path) ? access : access & kFileAccess, handle.get()};
  syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

void restrict_files(const Sandbox& sandbox) {
  const landlock_ruleset_attr handled{.handled_access_fs = kEveryAccess};
  const Descriptor ruleset(static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
  for (const std::string& path : split(kSystemPaths, ' ')) allow_path(ruleset, path, kRead);
  for (const fs::path& path : sandbox.readable) allow_path(ruleset, path, kRead);
  for (const fs::path& path : sandbox.writable) allow_path(ruleset, path, kEveryAccess);
  if (syscall(SYS_landlock_restrict_self, ruleset.get(), 0) != 0) {
    throw Error("cannot enter the Landlock sandbox: {}", std::strerror(errno));
  }
}

void restrict_calls(const Sandbox& sandbox) {
  const std::unique_ptr<void, void (*)(scmp_filter_ctx)> filter(seccomp_init(SCMP_ACT_ERRNO(EPERM)), seccomp_release);
  const auto allow = [&](const std::string& name, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(name.c_str()),
                           static_cast<unsigned>(conditions.size()), conditions.begin());
  };
  for (const std::string& name : split(kComputeCalls, ' ')) {
    if (name == "open" || name == "openat") {
      // Early versions of Landlock let O_TRUNC empty a file that may only be read.
      const unsigned flags = name == "open" ? 1 : 2;
      allow(name, {{flags, SCMP_CMP_MASKED_EQ, sandbox.may_start_programs ? 0U : O_TRUNC, 0}});
    } else {
      allow(name);
    }
  }
  allow("prlimit64", {{2, SCMP_CMP_EQ, 0, 0}});                                 // reading limits only
  allow("tgkill", {{0, SCMP_CMP_EQ, static_cast<scmp_datum_t>(getpid()), 0}});  // abort()
  if (sandbox.may_start_programs) {
    for (const std::string& name : split(kProgramCalls, ' ')) allow(name);
  }
  if (const int error = seccomp_load(filter.get())) {
    throw Error("cannot enter the seccomp sandbox: {}", std::strerror(-error));
  }
}

// Sanitizers and the CUDA driver map terabytes at start, so a cap has to count from what is already there.
size_t mapped_data() {
  const std::vector<std::string> pages = split(read_bytes("/proc/self/statm", kMiB), ' ');
  return static_cast<size_t>(parse_integer(pages.at(5)).value_or(0) * sysconf(_SC_PAGESIZE));
}

}  // namespace

bool sandbox_available() { return has_landlock() && has_seccomp(); }

void enter_sandbox(const Sandbox& sandbox) {
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (has_landlock()) restrict_files(sandbox);
  if (has_seccomp()) restrict_calls(sandbox);
}

void cap_resources(size_t bytes) {
  const auto cap = [](auto resource, rlim_t value) {
    const rlimit limit{value, value};
    setrlimit(resource, &limit);  // fails only where the inherited limit is already lower
  };
  cap(RLIMIT_DATA, mapped_data() + bytes);
  cap(RLIMIT_FSIZE, 256 * kMiB);
  cap(RLIMIT_CORE, 0);
}

}  // namespace hone
