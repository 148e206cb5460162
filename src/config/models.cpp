#include "config/models.h"

#include <algorithm>
#include <array>

#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

// What PROVIDER/MODEL stands for. The first provider of each API is that API's default.
struct Provider {
  std::string_view name, api, url, key_env, url_env;
};

constexpr std::array<Provider, 8> kProviders{{
    {"anthropic", "anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"},
    {"openai", "openai-responses", "https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL"},
    {"gemini", "gemini", "https://generativelanguage.googleapis.com", "GEMINI_API_KEY", "GEMINI_BASE_URL"},
    {"openrouter", "openai-chat", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"},
    {"deepseek", "openai-chat", "https://api.deepseek.com", "DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL"},
    {"ollama", "openai-chat", "http://localhost:11434/v1", "", "OLLAMA_BASE_URL"},
    {"vllm", "openai-chat", "http://localhost:8000/v1", "", "VLLM_BASE_URL"},
    {"command", "command", "", "", ""},
}};

std::string host_of(const std::string& url) {
  const size_t start = url.find("//");
  return start == std::string::npos ? "" : url.substr(start + 2, url.find('/', start + 2) - start - 2);
}

void use_provider(ModelSettings& model, const Provider& provider) {
  model.api = provider.api;
  model.url = environment_variable(std::string(provider.url_env)).value_or(std::string(provider.url));
  model.key_env = provider.key_env;
  if (provider.name == "gemini" && !environment_variable(model.key_env) && environment_variable("GOOGLE_API_KEY")) {
    model.key_env = "GOOGLE_API_KEY";
  }
}

std::vector<std::string> shell_line(const std::string& line) { return {"/bin/sh", "-c", line}; }

std::string program_name(const std::string& line) { return fs::path(split(trim(line), ' ').front()).filename(); }

std::optional<ModelSettings> from_shorthand(const std::string& text) {
  const size_t slash = text.find('/');
  const auto* const provider = std::ranges::find(kProviders, text.substr(0, slash), &Provider::name);
  if (slash == std::string::npos || slash + 1 == text.size() || provider == kProviders.end()) return std::nullopt;
  ModelSettings model{.model = text.substr(slash + 1)};
  use_provider(model, *provider);
  if (model.api == "command") {
    model.command = shell_line(model.model);
    model.model = program_name(model.model);
  }
  return model;
}

UsageError no_provider(const Yaml& name) {
  std::vector<std::string> known;
  for (const Provider& provider : kProviders) known.emplace_back(provider.name);
  return name.error(
      fmt::format(R"(the model "{}" needs a server: write PROVIDER/MODEL ({}), or give a url under `models`)",
                  clip(name.text(), 60), suggest(split(name.text(), '/').front(), known)));
}

Price read_price(const Yaml& yaml) {
  Price price;
  if (yaml.is_scalar()) {
    const std::vector<std::string> parts = split(yaml.text(), ',');
    price.input = parse_number(parts.front()).value_or(-1);
    price.output = parse_number(parts.back()).value_or(-1);
    if (parts.size() != 2 || price.input < 0 || price.output < 0) {
      throw yaml.error("a price is INPUT,OUTPUT in dollars for a million tokens, as in 3,15");
    }
  } else {
    yaml.allow_keys({"input", "cached", "cache_write", "output"});
    price = {.input = yaml.required("input").number(0), .output = yaml.required("output").number(0)};
  }
  // Where a price is not given, the dearest that providers ask keeps a budget safe.
  const auto optional = [&](const char* key, double otherwise) {
    return !yaml.is_scalar() && yaml[key] ? yaml[key].number(0) : otherwise;
  };
  price.cached = optional("cached", price.input);
  price.cache_write = optional("cache_write", 1.25 * price.input);
  return price;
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
  ModelSettings model;
  if (yaml["command"]) model.api = "command";
  if (const Yaml value = yaml["api"]) {
    model.api = value.choice({"anthropic", "openai-responses", "openai-chat", "gemini", "command"});
  }
  if (model.api == "command") {
    const Yaml command = yaml.required("command");
    if (trim(join(command.texts(), "")).empty()) throw command.error("command must name a program");
    model.command = command.is_scalar() ? shell_line(command.text()) : command.texts();
    model.model = yaml["model"] ? yaml["model"].text() : program_name(command.texts().front());
    return model;
  }
  model.model = yaml.required("model").text();
  if (yaml["url"] || (yaml["api"] && model.api == "openai-chat")) {
    model.url = read_url(yaml.required("url"));
  } else if (yaml["api"]) {
    use_provider(model, *std::ranges::find(kProviders, model.api, &Provider::api));
  } else if (const std::optional<ModelSettings> named = from_shorthand(model.model)) {
    return *named;
  } else {
    throw no_provider(yaml["model"]);
  }
  return model;
}

ModelSettings read_model(const Yaml& yaml) {
  if (yaml.is_scalar()) {
    if (const std::optional<ModelSettings> named = from_shorthand(yaml.text())) return *named;
    throw no_provider(yaml);
  }
  yaml.allow_keys({"api", "url", "model", "command", "key_env", "effort", "max_tokens", "max_tokens_field", "extra",
                   "price", "patience_seconds", "outage_minutes"});
  ModelSettings model = read_server(yaml);
  if (const Yaml value = yaml["key_env"]) {
    model.key_env = value.text();
    // The value is not repeated, since it may well be the key.
    if (!is_identifier(model.key_env)) throw value.error("key_env is the name of an environment variable, not the key");
  }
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
  if (listed.empty() || listed.front().api == "command") throw no_provider(name);
  ModelSettings model = listed.front();
  model.model = name.text();
  model.price.reset();
  return model;
}

}  // namespace

std::vector<ModelSettings> read_models(const Yaml& settings) {
  std::vector<ModelSettings> models;
  for (const Yaml& model : settings["models"].items()) models.push_back(read_model(model));
  if (const Yaml name = settings["model"]) models = {choose(models, name)};
  for (const char* key : {"effort", "price"}) {
    if (settings[key] && models.empty()) throw settings[key].error(fmt::format("{} needs a model: add --model", key));
  }
  for (ModelSettings& model : models) {
    if (const Yaml value = settings["effort"]) model.effort = value.text();
    if (const Yaml value = settings["price"]) model.price = read_price(value);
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
