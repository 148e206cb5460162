#include "web/server.h"

#include <httplib.h>

#include <array>

#include "support/error.h"
#include "support/json_fields.h"
#include "support/stop.h"
#include "support/text.h"
#include "web/data.h"
#include "web/page.h"

namespace hone::web {
namespace {

constexpr int64_t kPageSize = 100;

// A foreign site can point a name of its own at this address, and read the answers. It cannot do that with a number.
bool is_own_host(std::string host, const Listen& where) {
  host = lowercase(host.substr(0, host.starts_with('[') ? host.find(']') + 1 : host.find(':')));
  if (host == "localhost" || host == "127.0.0.1" || host == "[::1]" || host == lowercase(where.host)) return true;
  if (where.host != "0.0.0.0" && where.host != "::") return false;
  std::array<char, 256> own{};
  gethostname(own.data(), own.size() - 1);
  return host == lowercase(own.data()) || host.starts_with('[') ||
         (!host.empty() && host.find_first_not_of("0123456789.") == std::string::npos);
}

template <typename Parse>
auto parameter(const httplib::Request& request, const char* name, const Parse& parse) -> decltype(parse("")) {
  const std::string text = request.get_param_value(name);
  if (text.empty()) return std::nullopt;
  const auto value = parse(text);
  if (!value) throw UsageError(R"("{}" is no {})", clip(text, 60), name);
  return value;
}

template <typename Id>
std::optional<Id> id_parameter(const httplib::Request& request, const char* name) {
  const std::optional<int64_t> value = parameter(request, name, parse_integer);
  return value ? std::optional(Id{*value}) : std::nullopt;
}

Json attempts_json(const Ledger& ledger, const httplib::Request& request) {
  const auto text = [](const std::string& value) { return std::optional(value); };
  const auto order = [](const std::string& name) -> std::optional<Search::Order> {
    constexpr std::array kNames{"id", "outcome", "proposer", "us", "speedup", "usd"};
    const auto* const found = std::ranges::find(kNames, name);
    return found == kNames.end() ? std::nullopt : std::optional(static_cast<Search::Order>(found - kNames.begin()));
  };
  const Found found =
      ledger.search({.bench = id_parameter<BenchId>(request, "bench"),
                     .run = id_parameter<RunId>(request, "run"),
                     .parent = id_parameter<AttemptId>(request, "parent"),
                     .shape = parameter(request, "shape", parse_shape),
                     .outcome = parameter(request, "outcome", parse_outcome),
                     .proposer = parameter(request, "proposer", text),
                     .text = parameter(request, "text", text),
                     .order = parameter(request, "sort", order).value_or(Search::Order::id),
                     .descending = request.get_param_value("up").empty(),
                     .offset = std::max<int64_t>(0, parameter(request, "offset", parse_integer).value_or(0)),
                     .limit = kPageSize});
  return {{"total", found.total}, {"rows", rows_json(ledger, found.ids)}};
}

void add_routes(httplib::Server& server, const fs::path& runs) {
  using httplib::Request;
  const auto route = [&](const char* path, const std::function<Json(const Ledger&, const Request&)>& answer) {
    server.Get(path, [runs, answer](const Request& request, httplib::Response& response) {
      Json body;
      try {
        body = answer(Ledger(runs, Ledger::Access::read), request);
      } catch (const std::exception& error) {
        response.status = dynamic_cast<const UsageError*>(&error) != nullptr ? 404 : 500;
        body = {{"error", error.what()}};
      }
      response.set_content(compact_text(body), "application/json; charset=utf-8");
    });
  };
  route("/api/state", [](const Ledger& ledger, const Request&) { return state_json(ledger); });
  route("/api/overview", [](const Ledger& ledger, const Request& request) {
    return overview_json(ledger, id_parameter<BenchId>(request, "bench"));
  });
  route("/api/attempts", attempts_json);
  route("/api/attempt", [](const Ledger& ledger, const Request& request) {
    return page_json(ledger, id_parameter<AttemptId>(request, "id").value_or(AttemptId{}));
  });
  route("/api/tree", [](const Ledger& ledger, const Request& request) {
    return rows_json(ledger, ledger.trunk(id_parameter<BenchId>(request, "bench").value_or(BenchId{}), kTreeLimit));
  });
}

}  // namespace

void serve(const fs::path& runs, const Listen& where, const std::string& command,
           const std::function<void(int port)>& ready) {
  httplib::Server server;
  server.set_keep_alive_timeout(1);
  server.set_payload_max_length(0);
  server.set_tcp_nodelay(true);
  // The library's default would let a second server share the port.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.set_default_headers(
      {{"X-Content-Type-Options", "nosniff"}, {"X-Frame-Options", "DENY"}, {"Cache-Control", "no-store"}});
  server.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    if (is_own_host(request.get_header_value("Host"), where)) return httplib::Server::HandlerResponse::Unhandled;
    response.status = 403;
    response.set_content("hone answers only to its own address; open it as localhost\n", "text/plain");
    return httplib::Server::HandlerResponse::Handled;
  });
  // A provider is not compressed, which would take longer than sending it.
  server.Get("/", [html = page(command)](const httplib::Request&, httplib::Response& response) {
    response.set_content_provider(
        html.size(), "text/html; charset=utf-8",
        [&html](size_t offset, size_t size, httplib::DataSink& sink) { return sink.write(&html[offset], size); });
  });
  add_routes(server, runs);

  const int port = where.port == 0 ? server.bind_to_any_port(where.host) : where.port;
  if (port < 0 || (where.port != 0 && !server.bind_to_port(where.host, port))) {
    throw Error("cannot listen on {} port {}: choose another with --port, where 0 takes any", where.host, where.port);
  }
  ready(port);
  const std::jthread watcher([&](const std::stop_token& done) {
    for (; !done.stop_requested(); std::this_thread::sleep_for(Seconds(0.1))) {
      if (stop_requested() && server.is_running()) return server.stop();
    }
  });
  server.listen_after_bind();
}

}  // namespace hone::web
