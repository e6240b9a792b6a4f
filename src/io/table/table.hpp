#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/data/dataset.hpp"
#include "io/table/table_options.hpp"
#include "shardboost/matrix.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

class FileFeatures;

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

  MatrixView features;   // without data if they stream
  double row_bytes = 0;  // that they take on average, if they are held
  std::shared_ptr<const void> feature_storage;
  std::shared_ptr<const FileFeatures> streamed_features;

  std::vector<LabelColumn> labels;  // the label, then ColumnRoles::more_labels; none for prediction
  std::vector<double>
      joined_labels;            // [row][target], in place of their own values, if the schema has targets
  std::vector<double> weights;  // empty if every weight is 1
  std::vector<double> offsets;  // empty without an offset column
  std::vector<double> groups;   // each row's group_key(); empty without groups
  bool has_queries = false;     // whether the groups are queries, each whole on a rank
  std::vector<std::vector<std::int64_t>> integer_columns;
  // Each is empty unless the values come from a named column.
  std::string weight_name;
  std::string group_name;

  Precedents precedents;  // for its validation table

  // What was understood, in one line.
  std::string summary;
  std::vector<std::string> warnings;  // the same on every rank

  // How many models the labels are for.
  [[nodiscard]] std::size_t label_sets() const { return schema.targets.empty() ? labels.size() : 1; }
  void join_labels();
  [[nodiscard]] LabeledRows unlabeled_rows() const;
  [[nodiscard]] LabeledRows labeled_rows(std::size_t label = 0) const;
  [[nodiscard]] Schema schema_for(std::size_t label) const;
  // One of `parts` nearly equal runs of the rows, which split no query. The features are not copied.
  [[nodiscard]] Table part(int index, int parts) const;
};

}  // namespace shardboost
