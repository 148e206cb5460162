#pragma once

#include "core/settings.h"
#include "settings/yaml.h"

namespace hone {

LeaderboardSettings read_leaderboard_settings(const Yaml& yaml);

}  // namespace hone
