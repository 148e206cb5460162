#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "support/stop.h"

namespace hone {

using Micros = std::chrono::duration<double, std::micro>;

enum class AttemptId : int64_t {};
enum class CallId : int64_t {};
enum class RunId : int64_t {};
enum class BenchId : int64_t {};

constexpr int64_t number(AttemptId id) { return static_cast<int64_t>(id); }
constexpr int64_t number(CallId id) { return static_cast<int64_t>(id); }
constexpr int64_t number(RunId id) { return static_cast<int64_t>(id); }
constexpr int64_t number(BenchId id) { return static_cast<int64_t>(id); }

// "13.6 µs" or "5,349 µs". An emulated time always says so, and a lossy result has its error beside it.
std::string format_time(Micros time, bool emulated, std::optional<double> error = std::nullopt);

std::string format_duration(Seconds duration);  // "42s", "7m05s" or "8h00m"

}  // namespace hone
