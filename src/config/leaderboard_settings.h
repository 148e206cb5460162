#pragma once

#include "config/yaml.h"
#include "model/settings.h"

namespace hone {

LeaderboardSettings read_leaderboard_settings(const Yaml& yaml);

}  // namespace hone
