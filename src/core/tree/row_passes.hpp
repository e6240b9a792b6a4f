#pragma once

#include <cstdint>

#include "core/objective/lambdarank.hpp"
#include "core/tree/gradients.hpp"

namespace shardboost {

// A row's part in a pass that prepares the stored derivatives. A tree that does not need the pass ignores it.
SHARDBOOST_HD void run_pass(RowPass pass, const BinnedTable& table, const TreeTask& task, RowIndex row) {
  if (task.stored == nullptr || table.role(task.roles, row) != Role::train) return;
  const bool ranks = is_ranking(task.loss.objective);
  if (pass == RowPass::start && is_pointwise(task.loss.objective))
    task.stored[row] = pointwise_derivatives(table, task, row);
  if (pass == RowPass::start && ranks) place_in_query(table, task, row);
  if (pass == RowPass::pairs && ranks) add_up_pairs(table, task, row);
  if (pass == RowPass::queries && ranks) normalize_query(table, task, row);
  if (pass == RowPass::thin && task.goss.is_on())
    task.stored[row] =
        task.goss.thinned(task.stored[row], hash_of(task.row_sample_key, table.first_row + row));
}

}  // namespace shardboost
