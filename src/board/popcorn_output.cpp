#include "board/popcorn_output.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "support/json_fields.h"
#include "support/text.h"

namespace hone {
namespace {

using nlohmann::json;
using State = SubmissionState;

constexpr size_t kLogLimit = 16 << 10;
constexpr int kTimeoutExitCode = 114;

struct Message {
  std::string_view sign;
  State state;
  std::string_view advice;  // {} is the board's own wording
};

constexpr std::string_view kLogIn =
    "popcorn is not logged in: run `popcorn register github` (or discord), and submit again";
constexpr std::string_view kAgain = "the board had a fault of its own, so submit the same file again ({})";
constexpr std::string_view kFailed =
    "the file failed the board's checks, so it is not ranked: `hone submit --mode test` shows why ({})";

// The status codes differ between routes, so only the words count.
constexpr std::array<Message, 24> kMessages{{
    {"Config file not found", State::barred, kLogIn},
    {"cli_id not found", State::barred, kLogIn},
    {"Invalid or unauthorized", State::barred,
     "popcorn's login is not valid: run `popcorn reregister github` (or discord), and submit again"},
    {"Rate limit exceeded", State::rate_limited, "the board's rate limit is reached, so wait and submit again ({})"},
    {"The deadline to submit", State::barred,
     "the board's deadline has passed: name an open one with --board, or take an open problem such as prefixsum ({})"},
    {"do not have access", State::barred, "this board is by invitation: run `popcorn join CODE`, and submit again"},
    {"not accepting any new", State::unsent, "the board is not taking submissions just now, so submit again later"},
    {"You are banned", State::barred, "the board has banned this account: take it up with GPU MODE"},
    {"work on another stream", State::rejected,
     "the board rejected the file for the word that it bans: rename what holds it, and submit again ({})"},
    {"file is too large", State::rejected,
     "the board rejected the file as too large: simplify the champions, and submit again ({})"},
    {"Empty file submitted", State::rejected, "the board rejected the file as empty: check the disk, and submit again"},
    {"is not supported for leaderboard", State::barred,
     "this board does not have that GPU: name another with --gpu ({})"},
    {"does not exist", State::barred, "there is no such board: name another with --board ({})"},
    {"KernelGuard pre-check is unavailable", State::inconclusive, kAgain},
    {"rejected by KernelGuard", State::rejected,
     "KernelGuard rejected the file: run `kernelguard --api-mode` on it, and change what that names ({})"},
    {"please resubmit", State::inconclusive, kAgain},
    {"worker crashed", State::inconclusive, kAgain},
    {"hard timeout", State::inconclusive, kAgain},
    {"validation failed", State::failed, kFailed},
    {"failed secret validation", State::failed, kFailed},
    {"did not pass secret", State::failed, kFailed},
    {"without a leaderboard score", State::inconclusive, kAgain},
    {"Connection refused", State::unsent,
     "the board cannot be reached: check the network and POPCORN_API_URL, and submit again ({})"},
    {"dns error", State::unsent,
     "the board cannot be reached: check the network and POPCORN_API_URL, and submit again ({})"},
}};

std::string_view after(std::string_view text, std::string_view mark) {
  const size_t at = text.find(mark);
  return at == std::string_view::npos ? "" : text.substr(at + mark.size());
}

std::optional<double> leading_number(std::string_view text) {
  text = trim(text);
  return parse_number(text.substr(0, text.find_first_not_of("0123456789.e+-")));
}

std::string one_line(std::string_view text) { return clip(replace_all(std::string(trim(text)), "\n", " "), 300); }

bool classify(std::string_view words, BoardReport& report) {
  const auto* const known =
      std::ranges::find_if(kMessages, [&](const Message& message) { return contains(words, message.sign); });
  if (known == kMessages.end()) return false;
  report.state = known->state;
  report.detail = fmt::format(fmt::runtime(known->advice), one_line(words));
  if (known->state == State::rate_limited)
    report.retry_after = Seconds(leading_number(after(words, "Try again in")).value_or(3600));
  return true;
}

// "143 ± 0.4 µs": the unit comes last.
Micros read_time(std::string_view number, std::string_view phrase) {
  const std::string_view unit = trim(phrase).substr(trim(phrase).rfind(' ') + 1);
  return Micros(leading_number(number).value_or(0) * (unit == "ms" ? 1e3 : unit == "ns" ? 1e-3 : 1));
}

std::vector<BoardCase> read_rows(std::string_view text) {
  std::vector<BoardCase> cases;
  const std::vector<std::string> lines = split_lines(text);
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string& line = lines[i];
    if (line.starts_with("❌")) {
      const std::string why = i + 1 < lines.size() ? one_line(replace_all(lines[i + 1], "> ", "")) : "";
      cases.push_back({.spec = replace_all(one_line(after(line, "❌")), " failed testing:", ""),
                       .failure = why.empty() ? "failed" : why});
    } else if (contains(line, "⏱") && i > 0) {
      cases.push_back({.spec = lines[i - 1],
                       .mean = read_time(after(line, "⏱"), line),
                       .error = read_time(after(line, "±"), line)});
    } else if (contains(line, "⚡") && !cases.empty()) {
      cases.back().best = read_time(after(line, "⚡"), std::string_view(line).substr(0, line.find("🐌")));
      cases.back().worst = read_time(after(line, "🐌"), line);
    }
  }
  return cases;
}

std::optional<double> number_of(const json& value) {
  return value.is_number() ? std::optional(value.get<double>()) : parse_number(text_of(value));
}

void read_results(const json& result, BoardReport& report) {
  for (const std::string kind : {"test", "benchmark"}) {
    for (int i = 0;; ++i) {
      const auto get = [&](const char* name) -> const json& {
        return field(result, {fmt::format("{}.{}.{}", kind, i, name).c_str()});
      };
      const auto time = [&](const char* name) { return Micros(number_of(get(name)).value_or(0) / 1e3); };
      if (get("spec").is_null()) break;
      BoardCase entry{.spec = text_of(get("spec")),
                      .error = time("err"),
                      .best = time("best"),
                      .worst = time("worst"),
                      .runs = static_cast<int>(std::clamp(number_of(get("runs")).value_or(0), 0.0, 1e9))};
      if (time("mean").count() > 0) entry.mean = time("mean");
      if (get("status") == "fail")
        entry.failure = get("error").is_string() ? one_line(text_of(get("error"))) : "failed";
      if (entry.mean || !entry.failure.empty()) report.cases.push_back(entry);
    }
  }
}

void fail(BoardReport& report, const std::string& mode) {
  const auto bad = std::ranges::find_if(report.cases, [](const BoardCase& entry) { return !entry.failure.empty(); });
  report.state = State::failed;
  report.detail = fmt::format("the file failed the board's {} run{}: mend the kernel, and submit again", mode,
                              bad == report.cases.end() ? "" : fmt::format(" at {} ({})", bad->spec, bad->failure));
}

// The CLI's summary and the server's record share these fields.
void read_verdict(const json& record, BoardReport& report) {
  const std::string job = text_of(field(record, {"job", "status"}));
  const bool broke = job == "failed" || job == "timed_out" || job == "hacked";
  report.state = State::accepted;
  if (!broke && field(record, {"done"}) != true) return;

  const json& runs = items(field(record, {"runs"}));
  report.state = State::passed;
  report.detail = "every run passed";
  for (const json& run : runs) {
    if (field(run, {"secret"}) == true) continue;
    read_results(field(run, {"result"}), report);
    if (const auto seconds = number_of(field(run, {"score"}))) report.score = Seconds(*seconds);
  }
  const auto bad =
      std::find_if(runs.begin(), runs.end(), [](const json& run) { return field(run, {"passed"}) != true; });
  if (bad != runs.end()) {
    fail(report, text_of(field(*bad, {"mode"})));
    if (const std::string log = text_of(field(*bad, {"diagnostics", "stderr"})); !log.empty())
      report.log = clip(log, kLogLimit);
  }
  const std::string error = text_of(field(record, {"job", "error"}));
  const bool timed_out =
      bad != runs.end() && (field(*bad, {"diagnostics", "exit_code"}) == kTimeoutExitCode ||
                            contains(report.log, "exit code 114") || contains(report.log, "with code 114"));
  if (timed_out || (bad == runs.end() && (broke || runs.empty()) && !classify(error, report))) {
    report.state = job == "hacked" ? State::rejected : State::inconclusive;
    report.detail = fmt::format(fmt::runtime(kAgain), timed_out       ? "the run timed out"
                                                      : error.empty() ? "it recorded no run"
                                                                      : one_line(error));
  }
  if (report.state != State::passed) report.score.reset();
}

std::optional<int64_t> accepted_id(const std::string& err) {
  for (const std::string& line : split_lines(err)) {
    const std::vector<std::string> words = split(after(line, "Submission "), ' ');
    if (const std::optional<int64_t> id = words.empty() ? std::nullopt : parse_integer(words[0])) return id;
  }
  return std::nullopt;
}

}  // namespace

BoardReport read_popcorn_output(std::optional<int> status, const std::string& out, const std::string& err) {
  BoardReport report{.remote_id = accepted_id(err.substr(0, status ? err.size() : err.rfind('\n') + 1))};
  if (report.remote_id) report.state = State::accepted;
  if (!status) return report;

  const std::string body = "\n" + (status == 0 ? out : std::string(after(err, "Application error: ")));
  const json summary = parse_shallow(body.substr(std::min(body.rfind("\n{"), body.size())));
  report.cases = read_rows(body);
  if (status != 0) report.log = clip(trim(body).empty() ? trim(err) : trim(body), kLogLimit);
  if (!report.remote_id && field(summary, {"submission_id"}).is_number_integer())
    report.remote_id = count_of(summary["submission_id"]);

  // Later lines may hold a kernel's own output, so only the first two can be the board's message.
  const std::string_view message = std::string_view(body).substr(0, body.find("\n\n", 1));
  const bool lost = contains(message, "Connection refused") || contains(message, "dns error");
  if (field(summary, {"runs"}).is_array()) {
    read_verdict(summary, report);
  } else if (status != 0 && !(lost && report.remote_id) && classify(message, report)) {
    return report;
  } else if (status != 0 && report.remote_id && trim(message).ends_with(" failed")) {
    fail(report, "test");
  } else if (!report.remote_id) {
    const bool refused = status == 2 || status > 125 || contains(message, "Server returned status 4");
    report.state = refused ? State::unsent : State::sending;
    report.detail = fmt::format("popcorn ended with status {} and no submission id, so submit again ({})", *status,
                                one_line(report.log));
  }
  return report;
}

std::optional<BoardReport> read_popcorn_listing(const std::string& out) {
  if (!contains(out, "Submission #")) return std::nullopt;
  const std::string_view head = std::string_view(out).substr(0, out.find("Runs:"));
  json record{{"done", !contains(head, "pending") && contains(out, "Runs:")}, {"runs", json::array()}};
  for (const std::string& line : split_lines(after(out, "Runs:"))) {
    if (!line.starts_with("  - ")) continue;
    const std::optional<double> score = leading_number(after(line, "score:"));
    record["runs"].push_back({{"mode", split(after(line, "- "), ' ').front()},
                              {"passed", contains(line, ": passed")},
                              {"secret", contains(line, "[secret]")},
                              {"score", score ? json(*score) : json()}});
  }
  BoardReport report;
  read_verdict(record, report);
  return report;
}

std::optional<BoardReport> read_board_record(const std::string& text) {
  const json record = parse_shallow(text);
  if (!field(record, {"done"}).is_boolean()) return std::nullopt;
  BoardReport report;
  read_verdict(record, report);
  return report;
}

}  // namespace hone
