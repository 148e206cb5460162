#include "mcp/protocol.h"

#include <algorithm>
#include <array>

#include "core/tool_json.h"
#include "support/json_fields.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone::mcp {
namespace {

using nlohmann::json;

constexpr std::array<std::string_view, 4> kOpenedVersions{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"};
constexpr const char* kNamedVersion = "2026-07-28";
constexpr const char* kVersionKey = "io.modelcontextprotocol/protocolVersion";

enum Code : int16_t {
  kNotJson = -32700,
  kInvalidRequest = -32600,
  kUnknownMethod = -32601,
  kInvalidParameters = -32602,
  kUnsupportedVersion = -32022,
};

json identity() { return {{"name", "hone"}, {"version", version()}}; }

std::string success(const json& id, json result, bool is_versioned) {
  if (is_versioned) {
    result["resultType"] = "complete";
    result["_meta"]["io.modelcontextprotocol/serverInfo"] = identity();
  }
  return compact_text(json{{"jsonrpc", "2.0"}, {"id", id}, {"result", result}});
}

Incoming failure(const json& id, Code code, const std::string& message, const json& data = nullptr) {
  json error{{"code", code}, {"message", message}};
  if (!data.is_null()) error["data"] = data;
  return {compact_text(json{{"jsonrpc", "2.0"}, {"id", id}, {"error", error}})};
}

json uncached(json result, bool is_versioned) {
  if (is_versioned) result.update({{"ttlMs", 0}, {"cacheScope", "private"}});
  return result;
}

json introduction(const Offer& offer) {
  return {{"capabilities", {{"tools", json::object()}}}, {"instructions", offer.instructions}};
}

json tool_list(const Offer& offer) {
  json tools = json::array();
  for (const Tool& tool : offer.tools) tools.push_back(tool_json<json>(tool, "inputSchema"));
  return {{"tools", tools}};
}

Incoming read_call(const json& id, const json& parameters, bool is_versioned, const Offer& offer) {
  const std::string name = text_of(field(parameters, {"name"}));
  if (std::ranges::count(offer.tools, name, &Tool::name) == 0)
    return failure(id, kInvalidParameters, "unknown tool: " + clip(name, 100));
  const json& token = field(parameters, {"_meta", "progressToken"});
  const json& arguments = field(parameters, {"arguments"});
  return {.request = Request{compact_text(id),
                             token.is_null() ? "" : compact_text(token),
                             is_versioned,
                             {"", name, arguments.is_null() ? "{}" : compact_text(arguments)}}};
}

Incoming read_request(const json& id, const std::string& method, const json& parameters, const Offer& offer) {
  if (method == "initialize") {
    const std::string wanted = text_of(field(parameters, {"protocolVersion"}));
    json result = introduction(offer);
    result["protocolVersion"] = std::ranges::count(kOpenedVersions, wanted) > 0 ? wanted : kOpenedVersions.back();
    result["serverInfo"] = identity();
    return {success(id, result, false)};
  }
  const json& named = field(parameters, {"_meta", kVersionKey});
  const bool is_versioned = !named.is_null();
  if (is_versioned && named != kNamedVersion) {
    return failure(id, kUnsupportedVersion, "unsupported protocol version",
                   {{"supported", json::array({kNamedVersion})}, {"requested", named}});
  }
  if (method == "server/discover") {
    if (!is_versioned) return failure(id, kInvalidParameters, std::string("_meta lacks ") + kVersionKey);
    json result = uncached(introduction(offer), true);
    result["supportedVersions"] = json::array({kNamedVersion});
    return {success(id, result, true)};
  }
  if (method == "ping") return {success(id, json::object(), is_versioned)};
  if (method == "tools/list") return {success(id, uncached(tool_list(offer), is_versioned), is_versioned)};
  if (method == "tools/call") return read_call(id, parameters, is_versioned, offer);
  return failure(id, kUnknownMethod, "unknown method: " + clip(method, 100));
}

Incoming read_message(const json& message, const Offer& offer) {
  const json &id = field(message, {"id"}), &method = field(message, {"method"}),
             &parameters = field(message, {"params"});
  const bool has_id = id.is_string() || id.is_number_integer();
  if (message.is_object() && (message.contains("result") || message.contains("error"))) return {};
  if (!method.is_string() || (!has_id && message.contains("id")))
    return failure(has_id ? id : json(), kInvalidRequest,
                   "a request has a method, and a string or an integer as its id");
  if (has_id) return read_request(id, text_of(method), parameters, offer);
  if (method == "notifications/cancelled") return {.cancelled = compact_text(field(parameters, {"requestId"}))};
  return {};
}

}  // namespace

std::vector<Incoming> read_line(std::string_view line, const Offer& offer) {
  if (line.size() > kLineLimit) return {failure(nullptr, kInvalidRequest, "a message can have 8 MiB")};
  if (trim(line).empty()) return {};
  const json parsed = parse_shallow(line);
  if (parsed.is_discarded()) return {failure(nullptr, kNotJson, "the line is not JSON")};
  if (!parsed.is_array() || parsed.empty()) return {read_message(parsed, offer)};
  std::vector<Incoming> batch;
  for (const json& message : parsed) batch.push_back(read_message(message, offer));
  return batch;
}

// Without structuredContent, beside which clients drop the text.
std::string result_line(const Request& request, const ToolResult& result) {
  const json content = json::array({{{"type", "text"}, {"text", result.text}}});
  return success(json::parse(request.id), {{"content", content}, {"isError", result.is_error()}}, request.is_versioned);
}

std::string progress_line(const Request& request, int64_t progress) {
  const json parameters{{"progressToken", parse_shallow(request.progress_token)}, {"progress", progress}};
  return compact_text(json{{"jsonrpc", "2.0"}, {"method", "notifications/progress"}, {"params", parameters}});
}

}  // namespace hone::mcp
