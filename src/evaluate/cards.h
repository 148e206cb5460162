#pragma once

#include <memory>
#include <string>
#include <vector>

#include "evaluate/pool.h"

namespace hone {

// The GPUs that this process may use, each as CUDA_VISIBLE_DEVICES would name it. The first is always listed, even if
// it does not exist, so that its worker can say what is wrong.
std::vector<std::string> visible_cards();

// The workers of one card, or of the emulator: one that judges, and one under compute-sanitizer for Verb::exercise.
std::unique_ptr<Endpoint> open_card(const Setup& setup, const std::string& card);

// Every visible card, or one emulator. A card that fails is tried again later.
std::unique_ptr<Site> this_machine(bool emulated);

// The process that counts the cards. The orchestrator itself never starts the CUDA driver.
int serve_card_count();

}  // namespace hone
