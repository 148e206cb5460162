#pragma once

#include <string>
#include <vector>

#include "cli/context.h"
#include "leaderboard/card_check.h"

namespace hone::cli {

// What `hone export` and `hone submit` send out: the champions of the latest GPU bench, and the shipped ones.
struct Shipment {
  std::optional<Bench> bench;
  std::vector<Route> routes;
};

// Says so if the champions are missing or stale.
Shipment gather_champions(Context& context, const Ledger& ledger);

// Compiles what each benchmark shape needs on `card`, and says which kernels it has to pass over.
// Throws Error if a shape is left without one.
std::vector<Routing> compile_for_card(Context& context, const std::vector<Route>& routes, const std::string& card);

}  // namespace hone::cli
