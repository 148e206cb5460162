#pragma once

// The values that the ledger stores as JSON.

#include <string>
#include <vector>

#include "core/candidate.h"
#include "core/device_info.h"
#include "core/episode.h"
#include "core/verdict.h"

namespace hone::sql {

std::string to_column(const KnobValues& knobs);
std::string to_column(const std::vector<double>& parameters);
std::string to_column(const std::vector<Residual>& residuals);
std::string to_column(const std::vector<StepTime>& steps);
std::string to_column(const std::vector<std::string>& texts);
std::string to_column(const std::vector<Tool>& tools);
std::string to_column(const DeviceInfo& device);

KnobValues knobs_from(const std::string& column);
std::vector<double> parameters_from(const std::string& column);
std::vector<Residual> residuals_from(const std::string& column);
std::vector<StepTime> steps_from(const std::string& column);
std::vector<std::string> texts_from(const std::string& column);
std::vector<Tool> tools_from(const std::string& column);
DeviceInfo device_from(const std::string& column);

}  // namespace hone::sql
