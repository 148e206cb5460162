#pragma once

#include <map>
#include <mutex>
#include <string>

#include "agent/prompt_context.h"
#include "core/language_model.h"

namespace hone {

// A prompt leaves out what it can to come within `aim` bytes, and is not sent if it has more than `most`.
struct PromptLimit {
  size_t aim = 0, most = 0;
  std::string cause;  // what the server did, and the cure; empty for the configured limit
  Audience audience = Audience::model;
};

// How long a prompt each model may get: the configured limit, until its server shows that it takes less. Threads may
// share it.
class PromptLimits {
 public:
  explicit PromptLimits(size_t configured) : configured_(configured) {}

  [[nodiscard]] PromptLimit of(const LanguageModel& model) const;

  // After a reply with an overflow. It tells the user, once for each model.
  void lower(const LanguageModel& model, const Prompt& sent, const Completion& reply);

  // A silent cut is inferred from the server's count of tokens, which some gateways make up. Unless a reply to such a
  // prompt has been correct, and so has seen enough of it, no prompt that the server would cut is sent again.
  void weigh_cut(const LanguageModel& model, bool reply_was_correct);

 private:
  struct Lowered {
    PromptLimit limit;
    bool has_coped = false;
  };

  const size_t configured_;
  mutable std::mutex mutex_;
  std::map<const LanguageModel*, Lowered> lowered_;
};

}  // namespace hone
