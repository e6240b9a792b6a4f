#pragma once

#include "cli/command.hpp"
#include "cli/summary.hpp"
#include "cli/workbench.hpp"
#include "search/strategy.hpp"
#include "search/sweep_folder.hpp"

namespace shardboost {

// Collective. Goes on with one label's search, refits the best trial and writes the results. Returns 0, or
// the exit status if it was told to stop first. Only rank 0 has a `folder`, and adds the results to
// `summary`.
int search_label(const Invocation& invocation, Workbench& workbench, const Strategy& strategy,
                 std::size_t label, const Identity& identity, SweepFolder* folder, Summary& summary);

}  // namespace shardboost
