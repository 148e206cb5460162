#include "search/model_proposer.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>

#include "search/gather_context.h"
#include "support/error.h"

namespace hone {
namespace {

constexpr size_t kLeastRoom = 1 << 10;  // for the turn's part of a prompt

size_t kibibytes(size_t bytes) { return (bytes + 1023) >> 10; }

std::string describe_excess(size_t needed, const PromptLimit& limit) {
  if (!limit.cause.empty()) return fmt::format("needs {} KiB, and {}", kibibytes(needed), limit.cause);
  return fmt::format("needs {0} KiB, and may have {1}: raise search.prompt_kb to {0} or more", kibibytes(needed),
                     limit.most >> 10);
}

}  // namespace

ModelProposer::ModelProposer(const RunContext& context, const SearchSettings& settings)
    : context_(context),
      settings_(settings),
      writer_(context.problem, context.evaluator.device(), context.bench, settings.prompt_bytes),
      state_(context.ledger, context.bench),
      // A resumed run does not repeat the draws that it began with.
      random_(static_cast<uint64_t>(context.run.seed) +
              static_cast<uint64_t>(context.ledger.spend(context.run.id).attempts)) {
  if (const size_t least = writer_.fixed_bytes() + kLeastRoom; least > settings.prompt_bytes) {
    throw UsageError("the problem and the library alone take {} KiB of a prompt: raise search.prompt_kb to {} or more",
                     writer_.fixed_bytes() >> 10, kibibytes(least + context.problem.general.candidate.source.size()));
  }
}

size_t ModelProposer::choose_model(const std::vector<ModelSettings>& models) {
  if (models.size() == 1) return 0;
  state_.refresh();
  const std::vector<double> shares = model_shares(state_.exchanges(), models);
  return std::discrete_distribution<size_t>(shares.begin(), shares.end())(random_);
}

Call ModelProposer::draft(const PromptLimit& limit, const std::optional<Shape>& only, bool may_advise) {
  state_.refresh();
  TurnScope scope{.only = only, .blank = context_.problem.blank, .may_advise = may_advise};
  std::map<AttemptId, size_t> needs;  // of the kernels that stand for their shapes
  std::optional<size_t> least;
  while (const std::optional<Turn> turn = choose_turn(state_, settings_, random_, scope)) {
    Prompt prompt = write(*turn, limit);
    if (prompt.bytes() <= limit.most) {
      for (const auto& [kernel, bytes] : needs) {
        if (!reported_.insert(kernel).second) continue;
        spdlog::warn("the champion #{} gets no turns: its prompt {}", number(kernel), describe_excess(bytes, limit));
      }
      return {.run = context_.run.id, .turn = *turn, .prompt = std::move(prompt)};
    }
    least = std::min(least.value_or(prompt.bytes()), prompt.bytes());
    const std::optional<AttemptId> kernel = turn->move == Move::combine ? turn->other : turn->parent;
    if (!kernel) break;
    scope.too_long.insert(*kernel);
    if (kernel == state_.champion(turn->shape).value_or(Measurement()).attempt) needs[*kernel] = prompt.bytes();
  }
  if (least) throw UsageError("the shortest prompt that shows a whole kernel {}", describe_excess(*least, limit));
  throw Error("no starting kernel passed, so there is nothing to climb from; `hone history` says why");
}

void ModelProposer::revise(Call& call, const PromptLimit& limit) const {
  Prompt prompt = write(call.turn, limit);
  if (prompt.bytes() <= limit.most) call.prompt = std::move(prompt);
}

Prompt ModelProposer::write(const Turn& turn, const PromptLimit& limit) const {
  const bool with_history = settings_.strategy == Strategy::beam;
  PromptContext context = gather(context_.ledger, context_.problem, state_, turn, with_history);
  if (!with_history) context.turn.to_beat = {};
  context.audience = limit.audience;
  return writer_.write(std::move(context), limit.aim);
}

}  // namespace hone
