#include "settings/providers.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <string_view>

#include "support/paths.h"
#include "support/secrets.h"
#include "support/text.h"

namespace hone {
namespace {

struct Provider {
  std::string_view name, api, url, key_env, url_env;
};

// The first provider of each API is that API's default.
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

void use_provider(ModelSettings& model, const Provider& provider) {
  model.api = provider.api;
  if (model.api == "command") return;
  model.url = environment_variable(std::string(provider.url_env)).value_or(std::string(provider.url));
  model.key_env = provider.key_env;
  model.patience = kServerPatience;
  if (provider.name == "gemini") {  // Google's own libraries prefer these two
    model.url = environment_variable("GOOGLE_GEMINI_BASE_URL").value_or(model.url);
    if (environment_variable("GOOGLE_API_KEY")) model.key_env = "GOOGLE_API_KEY";
  }
  if (provider.name == "ollama" || provider.name == "vllm") {
    model.url = with_v1(contains(model.url, "://") ? model.url : "http://" + model.url);
  }
}

// Split at spaces and semicolons outside of quotes and brackets, and without the quotes.
std::vector<std::string> shell_words(std::string_view line) {
  std::vector<std::string> words(1);
  char closer = 0;
  bool escaped = false;
  for (const char letter : line) {
    if (escaped || (closer != 0 && letter != closer)) {
      words.back() += letter;
      escaped = !escaped && letter == '\\' && closer == '"';
    } else if (closer != 0) {
      closer = 0;
    } else if (letter == '\\') {
      escaped = true;
    } else if (letter == '"' || letter == '\'' || letter == '`' || (letter == '(' && words.back().ends_with('$'))) {
      closer = letter == '(' ? ')' : letter;
    } else if (std::isspace(static_cast<unsigned char>(letter)) != 0 || contains(";&|()", std::string(1, letter))) {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  return words;
}

}  // namespace

std::vector<std::string> provider_names() {
  std::vector<std::string> names(kProviders.size());
  std::ranges::transform(kProviders, names.begin(), &Provider::name);
  return names;
}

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

void use_default_provider(ModelSettings& model) {
  use_provider(model, *std::ranges::find(kProviders, model.api, &Provider::api));
}

std::string host_of(const std::string& url) {
  const size_t start = url.find("//");
  return start == std::string::npos ? "" : url.substr(start + 2, url.find('/', start + 2) - start - 2);
}

std::string with_v1(const std::string& url) {
  const std::string host = host_of(url);
  const size_t path = url.find("//") + 2 + host.size();
  const std::string rest = replace_all(url.substr(path), "/", "");
  return rest.empty() || rest == "api" ? url.substr(0, path) + "/v1" : url;
}

std::vector<std::string> shell_line(const std::string& line) { return {"/bin/sh", "-c", line}; }

std::string program_name(const std::string& line) {
  const std::vector<std::string> secrets = secrets_in(line);
  for (const std::string& word : shell_words(line)) {
    std::string name = std::filesystem::path(word).filename();
    const bool prepares = contains(word, "=") || name == "env" || name == "export" || name == "exec";
    if (!name.empty() && !prepares && !word.starts_with('-') && std::ranges::count(secrets, word) == 0) return name;
  }
  return "command";
}

}  // namespace hone
