#include "settings/models.h"

#include <algorithm>
#include <cctype>

#include "settings/agents.h"
#include "settings/providers.h"
#include "support/paths.h"
#include "support/secrets.h"
#include "support/text.h"

namespace hone {
namespace {

UsageError no_provider(const Yaml& name) {
  return name.error(
      fmt::format(R"(the model "{}" needs a server: write PROVIDER/MODEL ({}), or give a url under `models`)",
                  clip(quotable(name.text()), 60), suggest(split(name.text(), '/').front(), provider_names())));
}

Price read_price(const Yaml& yaml) {
  std::vector<std::optional<double>> parts;
  if (yaml.is_scalar()) {
    for (const std::string& part : split(yaml.text(), ',')) parts.push_back(parse_number(trim(part)));
    const auto is_price = [](std::optional<double> part) { return part.value_or(-1) >= 0; };
    if (parts.size() < 2 || parts.size() > 4 || !std::ranges::all_of(parts, is_price)) {
      throw yaml.error(
          "a price is INPUT,OUTPUT in dollars for a million tokens, as in 3,15; the prices of reading and of writing "
          "the cache may follow, as in 3,15,0.3,3.75");
    }
    parts.resize(4);
  } else {
    yaml.allow_keys({"input", "cached", "cache_write", "output"});
    parts = {yaml.required("input").number(0), yaml.required("output").number(0)};
    for (const char* key : {"cached", "cache_write"}) {
      parts.push_back(yaml[key] ? std::optional(yaml[key].number(0)) : std::nullopt);
    }
  }
  // Where a price is not given, the dearest that providers ask keeps a budget safe.
  const double input = parts[0].value_or(0);
  return {input, parts[2].value_or(input), parts[3].value_or(1.25 * input), parts[1].value_or(0)};
}

// The value is not repeated, since it may well be the key.
std::string read_variable_name(const Yaml& yaml, const std::string& setting) {
  std::string name = yaml.is_scalar() ? yaml.text() : "";
  if (!is_identifier(name) || (looks_like_key(name) && !environment_variable(name))) {
    throw yaml.error(setting + " is the name of an environment variable, not the key");
  }
  return name;
}

std::vector<RequestHeader> read_headers(const Yaml& yaml) {
  if (yaml && yaml.is_scalar()) throw yaml.error("headers is a set of `name: value` or `name: {env: VARIABLE}`");
  std::vector<RequestHeader> headers;
  for (const auto& [name, value] : yaml.entries()) {
    const auto fits_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'; };
    if (name.empty() || !std::ranges::all_of(name, fits_name)) {
      throw value.error("a header's name has only letters, digits and hyphens; write `name: value`, with a space");
    }
    RequestHeader& header = headers.emplace_back(RequestHeader{name});
    if (!value.is_scalar()) {
      value.allow_keys({"env"});
      header.value_env = read_variable_name(value.required("env"), "env");
      continue;
    }
    header.value = trim(value.text());
    if (header.value.empty() || std::ranges::any_of(header.value, [](char c) { return c < ' ' || c > '~'; })) {
      throw value.error(fmt::format("the header {} needs one line of ASCII text", quotable(name)));
    }
  }
  return headers;
}

std::string read_url(const Yaml& yaml) {
  std::string url = yaml.text();
  if (!url.starts_with("http://") && !url.starts_with("https://")) {
    throw yaml.error("url must start with http:// or https://, as in http://127.0.0.1:8080/v1");
  }
  if (contains(host_of(url), "@") || contains(lowercase(url), "key=")) {
    throw yaml.error("a url is logged, so it must not hold a secret; name the key's variable in key_env");
  }
  return url;
}

// A provider's key goes only to that provider: a model with a url of its own has no key unless it names one.
ModelSettings read_server(const Yaml& yaml) {
  ModelSettings model{.patience = kServerPatience};
  if (yaml["command"]) model.api = "command";
  if (const Yaml value = yaml["api"]) {
    model.api = value.choice({"anthropic", "openai-responses", "openai-chat", "gemini", "command"});
  }
  if (model.api == "command") {
    const Yaml command = yaml.required("command");
    if (trim(join(command.texts(), "")).empty()) throw command.error("command must name a program");
    model.patience = ModelSettings().patience;
    model.command = command.is_scalar() ? shell_line(command.text()) : command.texts();
    model.model = yaml["model"] ? yaml["model"].text() : program_name(join(command.texts(), " "));
    return model;
  }
  model.model = yaml.required("model").text();
  if (yaml["url"] || (yaml["api"] && model.api == "openai-chat")) {
    model.url = read_url(yaml.required("url"));
    if (host_of(model.url).ends_with(":11434") && model.api != "anthropic") model.url = with_v1(model.url);  // Ollama
  } else if (yaml["api"]) {
    use_default_provider(model);
  } else if (const std::optional<ModelSettings> named = from_shorthand(model.model)) {
    return *named;
  } else {
    throw no_provider(yaml["model"]);
  }
  return model;
}

// A model's name is stored with every call.
ModelSettings with_safe_name(ModelSettings model, const Yaml& yaml) {
  if (!contains(model.model, "/") && looks_like_key(model.model)) {
    throw yaml.error(
        "the model's name looks like a key; put the key in an environment variable, and name that in key_env");
  }
  return model;
}

ModelSettings read_agent(const Yaml& command) {
  if (trim(command.text()).empty()) throw command.error("agent is claude, codex, or the command line of another");
  return agent_settings(command.text());
}

ModelSettings read_model(const Yaml& yaml) {
  if (yaml.is_scalar()) {
    if (const std::optional<ModelSettings> named = from_shorthand(yaml.text())) return with_safe_name(*named, yaml);
    throw no_provider(yaml);
  }
  yaml.allow_keys({"api", "url", "model", "command", "key_env", "effort", "max_tokens", "max_tokens_field", "extra",
                   "headers", "price", "patience_seconds", "outage_minutes", "tools", "agent"});
  if (yaml["agent"]) yaml.allow_keys({"agent", "patience_seconds"});
  ModelSettings model = with_safe_name(yaml["agent"] ? read_agent(yaml["agent"]) : read_server(yaml), yaml);
  if (const Yaml value = yaml["tools"]) model.tools = value.boolean();
  if (const Yaml value = yaml["key_env"]) model.key_env = read_variable_name(value, "key_env");
  model.headers = read_headers(yaml["headers"]);
  if (const Yaml value = yaml["effort"]) model.effort = value.text();
  if (const Yaml value = yaml["max_tokens"]) model.max_tokens = value.integer(1, 100'000'000);
  if (host_of(model.url) == "api.openai.com") model.max_tokens_field = "max_completion_tokens";
  if (const Yaml value = yaml["max_tokens_field"]) model.max_tokens_field = value.text();
  if (const Yaml value = yaml["extra"]; !value.entries().empty()) model.extra = value.json();
  if (const Yaml value = yaml["price"]) model.price = read_price(value);
  if (const Yaml value = yaml["patience_seconds"]) model.patience = Seconds(value.number(0.1, 1e6));
  if (const Yaml value = yaml["outage_minutes"]) model.outage = Seconds(60 * value.number(0, 1e6));
  return model;
}

// A listed model of that name, else a provider's, else another model on the first server that is listed.
ModelSettings choose(const std::vector<ModelSettings>& listed, const Yaml& name) {
  const std::optional<ModelSettings> named = from_shorthand(name.text());
  for (const ModelSettings& model : listed) {
    const bool same =
        named && model.api == named->api && model.model == named->model && model.command == named->command;
    if (same || model.model == name.text()) return model;
  }
  if (named) return *named;
  if (listed.empty() || listed.front().url.empty()) throw no_provider(name);
  ModelSettings model = listed.front();
  model.model = name.text();
  model.price.reset();
  return model;
}

}  // namespace

std::vector<ModelSettings> read_models(const Yaml& settings) {
  std::vector<ModelSettings> models;
  for (const Yaml& model : settings["models"].items()) models.push_back(read_model(model));
  const Yaml name = settings["model"], agent = settings["agent"];
  if (name && agent && name.is_override() == agent.is_override())
    throw agent.error("give a model or an agent; to use both, list them under `models`");
  if (agent && (!name || agent.is_override())) {
    models = {with_safe_name(read_agent(agent), agent)};
  } else if (name) {
    models = {with_safe_name(choose(models, name), name)};
  }
  for (const char* key : {"effort", "price", "max_tokens"}) {
    if (settings[key] && models.empty()) throw settings[key].error(fmt::format("{} needs a model: add --model", key));
  }
  for (ModelSettings& model : models) {
    if (const Yaml value = settings["effort"]) model.effort = value.text();
    if (const Yaml value = settings["max_tokens"]) model.max_tokens = value.integer(1, 100'000'000);
    if (const Yaml value = settings["price"]) model.price = read_price(value);
    if (const Yaml value = settings["tools"]) model.tools = value.boolean();
  }
  return models;
}

std::optional<ModelSettings> read_adviser(const Yaml& settings) {
  return settings["adviser"] ? std::optional(read_model(settings["adviser"])) : std::nullopt;
}

bool is_local(const ModelSettings& model) {
  const std::string host = host_of(model.url);
  return host.empty() || host.starts_with("127.") || host.starts_with("localhost") || host.starts_with("[::1]");
}

}  // namespace hone
