#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/dataset.hpp"
#include "shardboost/matrix.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

struct LabelColumn {
  std::string name;                  // empty if the file names none
  int position = -1;                 // as Schema::label_position
  std::vector<std::string> classes;  // in sorted order; empty for amounts
  std::vector<double> values;        // for classes, indexes into them; 0 in a row of weight zero
};

// One rank's consecutive run of a table's rows, which may be empty. Views stay valid when it is moved.
struct Table {
  // Describes the features, and the first label.
  Schema schema;
  std::size_t local_rows = 0;
  std::int64_t first_row = 0;  // the number of this rank's first row among all ranks'
  std::int64_t total_rows = 0;

  std::shared_ptr<void> feature_storage;
  MatrixView features;
  std::vector<LabelColumn> labels;  // the label, then ColumnRoles::more_labels; none for prediction
  std::vector<double> weights;      // empty if every weight is 1
  std::string weight_name;          // empty unless they come from a named column
  std::vector<std::vector<std::int64_t>> integer_columns;
  std::vector<std::vector<std::string>> text_columns;

  // What was understood, in one line: "train.csv: 7000 rows, 28 features; tab-separated, no header".
  std::string summary;
  std::vector<std::string> warnings;  // the same on every rank

  [[nodiscard]] LabeledRows labeled_rows(std::size_t label = 0) const;
  [[nodiscard]] Schema schema_for(std::size_t label) const;
};

}  // namespace shardboost
