#include "ledger/columns.h"

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "support/json_fields.h"

namespace hone::sql {

using Json = nlohmann::ordered_json;

std::string to_column(const KnobValues& knobs) { return Json(knobs).dump(); }
std::string to_column(const std::vector<double>& parameters) { return Json(parameters).dump(); }

std::string to_column(const std::vector<Residual>& residuals) {
  Json object = Json::object();
  for (const Residual& residual : residuals) object[residual.name] = residual.share;
  return object.dump();
}

std::string to_column(const std::vector<StepTime>& steps) {
  constexpr size_t kMostCallsKept = 512;  // of one kernel; beyond that, only their total
  Json array = Json::array();
  for (const StepTime& step : steps) {
    Json each = Json::array();
    for (const StepTime::Call& call : step.each) each.push_back({call.index, std::llround(1e3 * call.time.count())});
    array.push_back({{"name", step.name}, {"calls", step.calls}, {"us", step.total.count()}});
    if (each.size() <= kMostCallsKept) array.back()["each_ns"] = each;
  }
  return array.dump();
}

std::string to_column(const std::vector<std::string>& texts) { return compact_text(Json(texts)); }

std::vector<std::string> texts_from(const std::string& column) {
  return Json::parse(column).get<std::vector<std::string>>();
}

KnobValues knobs_from(const std::string& column) { return Json::parse(column).get<KnobValues>(); }
std::vector<double> parameters_from(const std::string& column) {
  return Json::parse(column).get<std::vector<double>>();
}

std::vector<Residual> residuals_from(const std::string& column) {
  const Json object = Json::parse(column);
  std::vector<Residual> residuals;
  for (const auto& entry : object.items()) {
    const Json& share = entry.value();
    residuals.push_back({entry.key(), share.is_null() ? std::numeric_limits<double>::infinity() : share.get<double>()});
  }
  return residuals;
}

std::vector<StepTime> steps_from(const std::string& column) {
  std::vector<StepTime> steps;
  for (const Json& step : Json::parse(column)) {
    steps.push_back(
        {step.at("name"), step.at("calls"), Micros(step.at("us").is_null() ? 0.0 : step.at("us").get<double>())});
    for (const Json& call : step.value("each_ns", Json::array()))
      steps.back().each.push_back({call.at(0), Micros(call.at(1).get<double>() / 1e3)});
  }
  return steps;
}

std::string to_column(const std::vector<Tool>& tools) {
  Json array = Json::array();
  for (const Tool& tool : tools)
    array.push_back({{"name", tool.name}, {"description", tool.description}, {"schema", tool.schema}});
  return array.dump();
}

std::vector<Tool> tools_from(const std::string& column) {
  std::vector<Tool> tools;
  for (const Json& tool : Json::parse(column))
    tools.push_back({tool.at("name"), tool.at("description"), tool.at("schema")});
  return tools;
}

std::string to_column(const DeviceInfo& device) {
  return Json{{"name", device.name},
              {"driver", device.driver},
              {"emulated", device.emulated},
              {"capability", device.capability},
              {"multiprocessors", device.multiprocessors},
              {"shared_bytes", device.shared_bytes},
              {"l2_bytes", device.l2_bytes},
              {"memory_bytes", device.memory_bytes},
              {"bytes_per_second", device.bytes_per_second},
              {"flops_per_second", device.flops_per_second},
              {"driver_version", device.driver_version}}
      .dump();
}

DeviceInfo device_from(const std::string& column) {
  const Json info = Json::parse(column);
  return {info.at("name"),
          info.at("driver"),
          info.at("emulated"),
          info.at("capability"),
          info.at("multiprocessors"),
          info.at("shared_bytes"),
          info.at("l2_bytes"),
          info.at("memory_bytes"),
          info.at("bytes_per_second"),
          info.at("flops_per_second"),
          info.at("driver_version")};
}

}  // namespace hone::sql
