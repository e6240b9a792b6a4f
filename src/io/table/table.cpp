#include "io/table/table.hpp"

#include <algorithm>

#include "core/model/predict.hpp"
#include "io/table/file_features.hpp"

namespace shardboost {

void Table::join_labels() {
  joined_labels.reserve(local_rows * labels.size());
  for (std::size_t row = 0; row < local_rows; ++row) {
    for (const LabelColumn& label : labels) joined_labels.push_back(label.values[row]);
  }
  for (LabelColumn& label : labels) label.values = std::vector<double>();
}

LabeledRows Table::unlabeled_rows() const {
  return {.features = features,
          .labels = {},
          .weights = MatrixView::column(weights),
          .offsets = MatrixView::column(offsets),
          .queries = has_queries ? MatrixView::column(groups) : MatrixView(),
          .source = streamed_features.get()};
}

LabeledRows Table::labeled_rows(std::size_t label) const {
  LabeledRows rows = unlabeled_rows();
  rows.labels = schema.targets.empty()
                    ? MatrixView::column(labels.at(label).values)
                    : MatrixView::row_major(joined_labels.data(), local_rows, labels.size());
  return rows;
}

Schema Table::schema_for(std::size_t label) const {
  const LabelColumn& column = labels.at(label);
  Schema result = schema;
  result.label = column.name;
  result.classes = column.classes;
  // The first label becomes one of the unused columns.
  result.label_position = column.position;
  std::ranges::replace(result.feature_positions, column.position, schema.label_position);
  return result;
}

Table Table::part(int index, int parts) const {
  const auto start_of = [&](int number) {
    std::size_t row = local_rows * number / parts;
    while (has_queries && row > 0 && row < local_rows && groups[row] == groups[row - 1]) ++row;
    return row;
  };
  const std::size_t begin = start_of(index);
  const std::size_t end = start_of(index + 1);
  const auto run_of = [&]<class T>(const std::vector<T>& column) {
    return column.empty() ? column : std::vector<T>(column.data() + begin, column.data() + end);
  };

  Table run;
  run.schema = schema;
  run.local_rows = end - begin;
  run.first_row = first_row + static_cast<std::int64_t>(begin);
  run.total_rows = total_rows;
  run.features = features;
  run.features.rows = run.local_rows;
  run.feature_storage = feature_storage;
  if (streamed_features) {
    run.streamed_features =
        streamed_features->of_rows({run.first_row, first_row + static_cast<std::int64_t>(end)});
  } else {
    run.features = slice_of_rows(features, begin, run.local_rows);
  }
  for (const LabelColumn& label : labels) {
    run.labels.push_back({label.name, label.position, label.classes, run_of(label.values)});
  }
  if (!joined_labels.empty())
    run.joined_labels.assign(joined_labels.data() + begin * labels.size(),
                             joined_labels.data() + end * labels.size());
  run.weights = run_of(weights);
  run.offsets = run_of(offsets);
  run.groups = run_of(groups);
  run.has_queries = has_queries;
  for (const auto& column : integer_columns) run.integer_columns.push_back(run_of(column));
  return run;
}

}  // namespace shardboost
