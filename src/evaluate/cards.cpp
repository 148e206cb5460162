#include "evaluate/cards.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "evaluate/counters.h"
#include "evaluate/local.h"
#include "evaluate/worker.h"
#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr Seconds kDriverStart{120};
constexpr Seconds kFirstRest{60};  // of a card that has failed; it doubles each time

size_t count_cards() {
  Child child(internal_command("count-cards"));
  try {
    const std::optional<Message> reply = child.channel().receive(kDriverStart);
    return reply ? static_cast<size_t>(parse_integer(reply->at(0)).value_or(0)) : 0;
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
    if (request.verb == Verb::count) return read_counters(setup_, card_, request);
    if (request.verb != Verb::exercise) return worker_.ask(request);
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
  Worker worker_;
  std::optional<Worker> sanitized_;
};

class Machine : public Site {
 public:
  explicit Machine(bool emulated) : emulated_(emulated), counted_(emulated) {}

  // Counting starts the driver, which is slow, so it waits until one card is not enough.
  int size() override {
    if (!counted_) slots_.resize(visible_cards().size());
    counted_ = true;
    return static_cast<int>(slots_.size());
  }

  std::optional<Seat> lend(const Setup& setup) override {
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
    return Seat{slot->name, open_card(setup, card)};
  }

  void take_back(Seat seat, const std::string& reason) override {
    if (size() > 1) spdlog::warn("{} is set aside: {}", seat.name, reason);
    Slot& slot = *std::ranges::find(slots_, seat.name, &Slot::name);
    slot.lent = false;
    slot.failure = reason;
    slot.ready = Clock::now() + slot.rest;
    slot.rest *= 2;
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

std::vector<std::string> visible_cards() {
  std::vector<std::string> cards(std::max<size_t>(1, count_cards()));
  for (size_t i = 0; i < cards.size(); ++i) cards[i] = card_name(i);
  return cards;
}

std::unique_ptr<Endpoint> open_card(const Setup& setup, const std::string& card) {
  return std::make_unique<Card>(setup, card);
}

std::unique_ptr<Site> this_machine(bool emulated) { return std::make_unique<Machine>(emulated); }

int serve_card_count() {
  die_with_parent();
  parent_channel().send({std::to_string(count_gpus())});
  return 0;
}

}  // namespace hone
