#include "settings/leaderboard_settings.h"

#include "core/device_info.h"

namespace hone {

LeaderboardSettings read_leaderboard_settings(const Yaml& yaml) {
  yaml.allow_keys(
      {"board", "gpu", "submit", "min_gain", "spacing_minutes", "calls_per_hour", "poll_seconds", "patience_seconds"});
  LeaderboardSettings settings;
  if (const Yaml value = yaml["board"]) settings.board = value.text();
  if (const Yaml value = yaml["gpu"]) settings.gpu = value.choice(board_card_names());
  if (const Yaml value = yaml["submit"]) settings.submit = value.choice({"off", "test", "benchmark", "leaderboard"});
  if (const Yaml value = yaml["min_gain"]) settings.min_gain = value.number(0, 1);
  if (const Yaml value = yaml["spacing_minutes"]) settings.spacing = Seconds(60 * value.number(0, 1e6));
  if (const Yaml value = yaml["calls_per_hour"]) settings.calls_per_hour = static_cast<int>(value.integer(1, 3600));
  if (const Yaml value = yaml["poll_seconds"]) settings.poll = Seconds(value.number(0.01, 3600));
  if (const Yaml value = yaml["patience_seconds"]) settings.patience = Seconds(value.number(0, 1e6));
  return settings;
}

}  // namespace hone
