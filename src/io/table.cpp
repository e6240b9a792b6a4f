#include "io/table.hpp"

#include <algorithm>

namespace shardboost {

LabeledRows Table::labeled_rows(std::size_t label) const {
  return {features, MatrixView::column(labels.at(label).values), MatrixView::column(weights)};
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

}  // namespace shardboost
