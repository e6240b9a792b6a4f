#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/params/switches.hpp"
#include "run/arrays.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

// Whether labels are classes under these parameters. For a custom objective, num_class or a metric says so.
bool wants_classes(const Params& params, const Switches& switches);

// K if the labels are all of 0 to K - 1 and nothing else, so that they need no encoding; else 0.
std::size_t count_class_indexes(const MatrixView& labels);

// Each of the parameters' metrics on rows that need no features, from their [output][row] margins. With
// `local_rows` it is collective, and covers the rows of all processes.
std::vector<double> score_rows(const Rows& rows, const Schema& schema, const Params& params,
                               std::span<const double> margins, bool local_rows);

}  // namespace shardboost
