#pragma once

#include "core/communicator.hpp"
#include "io/table/file_features.hpp"
#include "io/table/row_writer.hpp"
#include "io/table/table.hpp"

namespace shardboost {

// What is known of a table once its columns are chosen.
struct TablePlan {
  TableShare share;
  FeatureRules features;
  LabelRules labels;
  bool collects_levels = false;  // else those that the schema lacks are unseen
  bool queries = false;
};

// Collective. Checks every row, and fills a table whose schema and labels are already named.
void fill_table(Communicator& ranks, const TableSource& source, TablePlan plan, Table& table);

}  // namespace shardboost
