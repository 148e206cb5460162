#include "web/page.h"

#include <set>

#include "support/json_fields.h"
#include "support/text.h"
#include "web/data.h"

namespace hone::web {
namespace {

constexpr size_t kWithTexts = 300;
constexpr const char* kLeftOut = "This report leaves it out. `hone show` has it.";

constexpr std::string_view kPage =
#include "web/page.html.inc"
    ;
constexpr std::string_view kStyle =
#include "web/style.css.inc"
    ;
constexpr const char* kScripts[] = {
#include "web/chart.js.inc"
    ,
#include "web/highlight.js.inc"
    ,
#include "web/diff.js.inc"
    ,
#include "web/elements.js.inc"
    ,
#include "web/source.js.inc"
    ,
#include "web/overview.js.inc"
    ,
#include "web/attempts.js.inc"
    ,
#include "web/episode.js.inc"
    ,
#include "web/attempt.js.inc"
    ,
#include "web/main.js.inc"
};

}  // namespace

std::string page(const std::string& command, const Json& data) {
  // With no "<" in it, no text can end the element.
  const std::string given = compact_text(Json{{"command", command}, {"data", data}});
  std::string html = replace_all(std::string(kPage), "/* style */", kStyle);
  html += R"(<script id="given" type="application/json">)" + replace_all(given, "<", "\\u003c") + "</script>\n";
  for (const char* script : kScripts) {
    const std::string safe = replace_all(replace_all(script, "</script", "<\\/script"), "<!--", "\\x3c!--");
    html += "<script>" + replace_all(safe, "//# sourceMappingURL=", "//") + "\n</script>\n";
  }
  return html;
}

bool is_report(const std::string& head) {
  return contains(head, "<title>hone</title>") && contains(head, R"(<script id="given" type="application/json">)");
}

std::string report(const Ledger& ledger, const std::string& command, int64_t count) {
  const Found latest = ledger.search({.limit = count});
  std::set<AttemptId> listed(latest.ids.begin(), latest.ids.end());
  std::set<AttemptId> with_texts(latest.ids.begin(),
                                 latest.ids.begin() + static_cast<ptrdiff_t>(std::min(kWithTexts, latest.ids.size())));
  Json data{
      {"state", state_json(ledger)}, {"total", latest.total}, {"overviews", Json::array()}, {"trunks", Json::object()}};
  for (const BenchId bench : ledger.bench_ids()) {
    const std::vector<AttemptId> trunk = ledger.trunk(bench, kTreeLimit);
    data["overviews"].push_back(overview_json(ledger, bench));
    data["trunks"][std::to_string(number(bench))] = trunk;
    listed.insert(trunk.begin(), trunk.end());
    with_texts.insert(trunk.begin(), trunk.end());
  }

  Json attempts = Json::array();
  Json texts = Json::array();
  std::map<std::string, size_t> places;  // most attempts share their source
  const auto place_of = [&](const std::string& text) {
    const auto [place, is_new] = places.try_emplace(text, texts.size());
    if (is_new) texts.push_back(text);
    return place->second;
  };
  for (const AttemptId id : listed) {
    Json attempt = page_json(ledger, id);
    for (const std::string key : {"source", "prompt", "reply", "log"}) {
      const bool left_out = key != "source" && attempt[key] != Json("") && !with_texts.contains(id);
      attempt[key] = place_of(left_out ? kLeftOut : attempt[key].get<std::string>());
    }
    if (!attempt["episode"].is_null() && !with_texts.contains(id)) attempt["episode"] = kLeftOut;
    attempt["headers"] = place_of(compact_text(attempt["headers"]));
    attempts.push_back(std::move(attempt));
  }
  data["attempts"] = std::move(attempts);
  data["texts"] = std::move(texts);
  return page(command, data);
}

}  // namespace hone::web
