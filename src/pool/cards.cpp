#include "pool/cards.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "compile/toolkit.h"
#include "pool/counters.h"
#include "pool/worker_client.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr Seconds kDriverStart{120};
constexpr Seconds kFirstRest{60};  // of a card that has failed; it doubles each time

class Card : public Endpoint {
 public:
  Card(Setup setup, const std::string& card) : setup_(setup), card_(card), worker_(setup, {}, card) {
    const std::optional<fs::path> tool = setup.sanitize ? find_compute_sanitizer() : std::nullopt;
    if (!tool) return;
    setup.measure_ceilings = false;
    setup.rules.guard_bytes = 0;  // the tool would take a guard band for part of the buffer
    const std::vector<std::string> wrapper{*tool, "--tool=memcheck", "--report-api-errors=no", "--print-limit=2",
                                           "--show-backtrace=device"};
    sanitized_.emplace(setup, wrapper, card);
  }

  DeviceInfo device() override { return worker_.device(); }

  Reply ask(const Request& request) override {
    if (const auto* asked = std::get_if<SamplesRequest>(&request)) {
      const Clock::time_point start = Clock::now();
      return {.result = read_samples(setup_, card_, *asked), .device_time = Clock::now() - start};
    }
    if (const auto* asked = std::get_if<CountersRequest>(&request))
      return {.result = read_counters(setup_, card_, *asked)};
    if (!std::holds_alternative<ExerciseRequest>(request)) return worker_.ask(request);
    if (!sanitized_) return {};
    try {
      Reply reply = sanitized_->ask(request);
      if (reply.failure) reply.failure->transient = false;  // the tool's trouble is no reason to distrust the card
      return reply;
    } catch (const Error& error) {
      return {.failure = Failure{Outcome::inconclusive, error.what()}};
    }
  }

 private:
  Setup setup_;
  std::string card_;
  WorkerClient worker_;
  std::optional<WorkerClient> sanitized_;
};

class Machine : public WorkerSource {
 public:
  explicit Machine(bool emulated) : emulated_(emulated), counted_(emulated) {}

  // Counting starts the driver, which is slow, so it waits until one card is not enough. The first has a slot even if
  // it does not exist, so that its worker can say what is wrong.
  int size() override {
    if (!counted_) slots_.resize(static_cast<size_t>(std::max(1, count_cards())));
    counted_ = true;
    return static_cast<int>(slots_.size());
  }

  std::optional<WorkerLease> lend(const Setup& setup) override {
    if (slots_.front().lent || slots_.front().failure) size();
    if (std::ranges::all_of(slots_, [](const Slot& slot) { return slot.failure.has_value(); })) {
      const std::string reason = *slots_.front().failure;
      slots_.assign(slots_.size(), {});  // the caller may wait, and ask again
      throw Error("{}", reason);
    }
    // Cards that have never failed come first, so that a run whose cards all fail soon learns of it.
    const auto slot = std::ranges::min_element(slots_, {}, [](const Slot& s) { return std::pair(s.lent, s.ready); });
    if (slot->lent || Clock::now() < slot->ready) return std::nullopt;
    slot->lent = true;
    slot->failure.reset();
    const std::string card = card_name(static_cast<size_t>(slot - slots_.begin()));
    slot->name = emulated_ ? "the emulator" : "GPU " + card;
    return WorkerLease{slot->name, open_card(setup, card)};
  }

  void take_back(WorkerLease lease, const std::string& reason) override {
    if (size() > 1) spdlog::warn("{} is set aside: {}", lease.name, reason);
    Slot& slot = *std::ranges::find(slots_, lease.name, &Slot::name);
    slot.lent = false;
    slot.failure = reason;
    slot.ready = Clock::now() + slot.rest;
    slot.rest *= 2;
  }

  // It stays lent, so that it is not tried again.
  void leave_out(WorkerLease lease, const std::string& reason) override {
    std::ranges::find(slots_, lease.name, &Slot::name)->failure = reason;
  }

 private:
  struct Slot {
    std::string name;
    bool lent = false;
    std::optional<std::string> failure;
    std::chrono::time_point<Clock, Seconds> ready;
    Seconds rest = kFirstRest;
  };

  bool emulated_;
  bool counted_;
  std::vector<Slot> slots_{1};
};

}  // namespace

std::optional<fs::path> find_compute_sanitizer() {
  const fs::path in_toolkit = cuda_root() / "bin/compute-sanitizer";
  return fs::exists(in_toolkit) ? in_toolkit : find_program("compute-sanitizer");
}

int count_cards() {
  Child child(internal_command("count-cards"));
  try {
    const std::optional<Message> reply = child.channel().receive(kDriverStart);
    return reply ? static_cast<int>(parse_integer(reply->at(0)).value_or(0)) : 0;
  } catch (const TimedOut&) {
    return 0;
  }
}

// The driver numbers the visible cards from zero, in the order of the variable.
std::string card_name(size_t index) {
  const char* listed = std::getenv("CUDA_VISIBLE_DEVICES");
  if (listed == nullptr) return std::to_string(index);
  const std::vector<std::string> names = split(listed, ',');
  return index < names.size() ? std::string(trim(names[index])) : "";
}

std::unique_ptr<Endpoint> open_card(const Setup& setup, const std::string& card) {
  return std::make_unique<Card>(setup, card);
}

std::unique_ptr<WorkerSource> this_machine(bool emulated) { return std::make_unique<Machine>(emulated); }

int serve_card_count() {
  die_with_parent();
  parent_channel().send({std::to_string(count_gpus())});
  return 0;
}

}  // namespace hone
