#include "pool/pool.h"

#include <gmock/gmock.h>

#include <latch>

#include "support/error.h"
#include "support/parallel.h"

namespace hone::test {
namespace {

using Behaviour = std::function<Reply(size_t card)>;

class FakeCard : public Endpoint {
 public:
  FakeCard(std::string name, std::function<Reply()> answer) : name_(std::move(name)), answer_(std::move(answer)) {}
  DeviceInfo device() override { return {.name = name_}; }
  Reply ask(const Request& /*request*/) override { return answer_(); }

 private:
  std::string name_;
  std::function<Reply()> answer_;
};

// Lends each card once.
class FakeSource : public WorkerSource {
 public:
  FakeSource(std::vector<std::string> names, Behaviour behaviour)
      : names_(std::move(names)), behaviour_(std::move(behaviour)) {}
  int size() override { return static_cast<int>(names_.size()); }
  std::optional<WorkerLease> lend(const Setup& /*setup*/) override {
    if (returned_ == names_.size()) throw Error("{}", reason_);
    if (lent_ == names_.size()) return std::nullopt;
    const size_t card = lent_++;
    return WorkerLease{"card", std::make_unique<FakeCard>(names_[card], [this, card] { return behaviour_(card); })};
  }
  void take_back(WorkerLease /*lease*/, const std::string& reason) override { ++returned_, reason_ = reason; }

 private:
  std::vector<std::string> names_;
  Behaviour behaviour_;
  size_t lent_ = 0, returned_ = 0;
  std::string reason_;
};

Reply from(size_t card) { return {.result = Counters{std::to_string(card)}}; }

TEST(Pool, EveryCardOfTheFirstOnesKindWorksAtOnce) {
  std::latch together(3);
  Pool pool({}, std::make_unique<FakeSource>(std::vector<std::string>{"H100", "L4", "H100", "H100"}, [&](size_t card) {
              together.arrive_and_wait();
              return from(card);
            }));
  std::vector<std::string> cards(3);
  parallel_for(3, 3, [&](size_t i) { cards[i] = result_of(pool, CountersRequest()).text; });
  EXPECT_THAT(cards, testing::UnorderedElementsAre("0", "2", "3"));
}

TEST(Pool, RequestOfALostCardGoesToAnother) {
  Pool pool({}, std::make_unique<FakeSource>(std::vector<std::string>(2, "H100"), [](size_t card) {
              if (card == 0) throw Error("fell off the bus");
              return from(card);
            }));
  EXPECT_EQ(result_of(pool, CountersRequest()).text, "1");
}

TEST(Pool, LosingTheLastCardIsAnErrorAndNoVerdict) {
  Pool pool({}, std::make_unique<FakeSource>(std::vector<std::string>(2, "H100"),
                                             [](size_t) -> Reply { throw Error("fell off the bus"); }));
  EXPECT_THAT([&] { pool.ask({}); }, testing::ThrowsMessage<Error>(testing::HasSubstr("fell off the bus")));
}

}  // namespace
}  // namespace hone::test
