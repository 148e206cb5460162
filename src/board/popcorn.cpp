#include "board/popcorn.h"

#include "board/popcorn_output.h"
#include "support/curl.h"
#include "support/error.h"
#include "support/json_fields.h"
#include "support/paths.h"
#include "support/subprocess.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr const char* kDefaultServer = "https://site--bot--dxfjds728w5v.code.run";  // popcorn's own default
constexpr Seconds kLongestSubmit{4000};                                             // it gives up by itself before
constexpr Seconds kLongestListing{60};

fs::path home() { return environment_variable("HOME").value_or("/"); }

std::string login() {
  const fs::path file = home() / ".popcorn.yaml";
  for (const std::string& line : split_lines(fs::is_regular_file(file) ? read_text(file) : "")) {
    if (line.starts_with("cli_id:"))
      return replace_all(replace_all(std::string(trim(line.substr(7))), "\"", ""), "'", "");
  }
  return "";
}

// The body, or nothing at all after any failure.
std::string get(const std::string& route) {
  const std::string id = login();
  const Curl handle(environment_variable("POPCORN_API_URL").value_or(kDefaultServer) + route,
                    {"X-Popcorn-Cli-Id: " + id});
  if (handle.get() == nullptr || id.empty()) return "";
  const curl_write_callback append = [](char* data, size_t, size_t size, void* body) {
    return static_cast<std::string*>(body)->append(data, size).size() < 16 * kMiB ? size : 0;
  };
  const curl_xferinfo_callback stop = [](void*, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return stop_requested() ? 1 : 0;
  };
  std::string body;
  CURL* curl = handle.get();
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, stop);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, 30L);
  return curl_easy_perform(curl) == CURLE_OK ? body : "";
}

}  // namespace

Popcorn::Popcorn() {
  for (const char* name : {"popcorn-cli", "popcorn"}) {
    if (fs::is_regular_file(home() / ".local/bin" / name)) program_ = home() / ".local/bin" / name;
  }
  for (const char* name : {"popcorn-cli", "popcorn"}) program_ = find_program(name).value_or(program_);
  if (program_.empty()) {
    throw UsageError(
        "popcorn is not installed: get it from https://github.com/gpu-mode/popcorn-cli, and run `popcorn register "
        "github`");
  }
}

BoardReport Popcorn::submit(const Submission& submission, const fs::path& file,
                            const std::function<void(const BoardReport&)>& accepted) const {
  Subprocess process({program_, "submit", file, "--leaderboard", submission.board, "--gpu", submission.gpu, "--mode",
                      submission.mode, "--no-tui"});
  BoardReport report;
  const std::optional<int> status = process.wait(kLongestSubmit, [&] {
    if (report.remote_id) return false;
    report = read_popcorn_output({}, "", process.err());
    if (report.remote_id) accepted(report);
    return false;
  });
  return status ? read_popcorn_output(status, process.out(), process.err()) : report;
}

std::optional<BoardReport> Popcorn::record(int64_t id) {
  return read_board_record(get(fmt::format("/user/submissions/{}", id)));
}

std::optional<BoardReport> Popcorn::listing(int64_t id) const {
  Subprocess process({program_, "submissions", "show", std::to_string(id), "--no-code"});
  return process.wait(kLongestListing) ? read_popcorn_listing(process.out()) : std::nullopt;
}

std::optional<BoardReport> Popcorn::search(const Submission& submission) {
  const nlohmann::json list = parse_shallow(get("/user/submissions?limit=100&leaderboard=" + submission.board));
  if (!list.is_array()) return std::nullopt;
  for (const nlohmann::json& entry : list) {
    if (field(entry, {"file_name"}) != submission.file_name) continue;
    return BoardReport{.state = SubmissionState::accepted, .remote_id = count_of(field(entry, {"id"}))};
  }
  return BoardReport{SubmissionState::unsent, "the file never reached the board, so submit again"};
}

}  // namespace hone
