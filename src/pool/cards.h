#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pool/pool.h"

namespace hone {

std::optional<fs::path> find_compute_sanitizer();

// How many GPUs this process may use. It starts the driver in a child, which is slow.
int count_cards();

// One of those, as CUDA_VISIBLE_DEVICES would name it.
std::string card_name(size_t index);

// The workers of one card, or of the emulator: one that judges, and one under compute-sanitizer for an ExerciseRequest.
std::unique_ptr<Endpoint> open_card(const Setup& setup, const std::string& card);

// Every visible card, or one emulator. A card that fails is tried again later.
std::unique_ptr<WorkerSource> this_machine(bool emulated);

// The process that counts the cards. The orchestrator itself never starts the CUDA driver.
int serve_card_count();

}  // namespace hone
