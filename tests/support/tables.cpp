#include "support/tables.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <string>

namespace shardboost::test {

LabeledRows TestTable::shard(int rank, int ranks) const {
  const auto start_of = [&](int part) {
    std::size_t row = rows() * part / ranks;
    while (row > 0 && row < queries.size() && queries[row] == queries[row - 1]) ++row;
    return row;
  };
  const std::size_t first = start_of(rank);
  const std::size_t count = start_of(rank + 1) - first;
  const auto run_of = [&](const std::vector<double>& column) {
    return column.empty() ? MatrixView{} : MatrixView::row_major(column.data() + first, count, 1);
  };
  return {
      MatrixView::row_major(values.data() + first * columns, count, columns),
      label_pairs.empty() ? run_of(labels) : MatrixView::row_major(label_pairs.data() + 2 * first, count, 2),
      run_of(weights), run_of(offsets), run_of(queries)};
}

Schema TestTable::schema() const {
  Schema names;
  for (std::size_t column = 0; column < columns; ++column) names.features.push_back(std::to_string(column));
  for (std::size_t label = 0; label < classes; ++label) names.classes.push_back(std::to_string(label));
  for (const std::size_t count : levels) {
    FeatureType& type = names.types.emplace_back();
    if (count != 0) type.kind = FeatureType::Kind::category;
    for (std::size_t level = 0; level < count; ++level) type.levels.push_back(std::to_string(level));
  }
  if (!label_pairs.empty()) names.targets = {"first", "second"};
  return names;
}

TestTable TestTable::select(const std::vector<std::size_t>& picked) const {
  TestTable part{columns, classes, {}, {}, {}};
  part.levels = levels;
  for (const std::size_t row : picked) {
    for (std::size_t column = 0; column < columns; ++column) part.values.push_back(at(row, column));
    part.labels.push_back(labels[row]);
    if (!weights.empty()) part.weights.push_back(weights[row]);
  }
  return part;
}

namespace {

double label_for(double signal, Objective objective, std::size_t classes) {
  const auto count = static_cast<double>(objective == Objective::lambdarank ? 5 : classes);
  if (count != 0) return std::clamp(std::floor(signal + count / 2), 0.0, count - 1);
  if (objective == Objective::gamma) return std::exp(signal / 2);
  if (objective == Objective::poisson || objective == Objective::tweedie)
    return std::floor(std::exp(signal / 2));
  return signal;
}

}  // namespace

TestTable make_table(const TableSpec& spec) {
  std::mt19937_64 random(spec.seed);
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform;
  const std::size_t columns = spec.columns + spec.levels.size();
  TestTable table{columns, 0, std::vector<double>(spec.rows * columns), {}, {}};
  if (spec.objective == Objective::binary) table.classes = 2;
  if (spec.objective == Objective::multiclass) table.classes = 3;
  if (!spec.levels.empty()) table.levels.resize(spec.columns);
  table.levels.insert(table.levels.end(), spec.levels.begin(), spec.levels.end());
  for (double& value : table.values) {
    value = spec.distinct > 0 ? std::floor(uniform(random) * spec.distinct) - (spec.distinct - 1) / 2.0
                              : normal(random);
  }
  for (std::size_t row = 0; row < spec.rows; ++row) {
    const auto x = [&](std::size_t column) { return table.at(row, column % spec.columns); };
    double signal =
        x(0) + std::sin(2 * x(1)) * x(2) + 0.5 * x(spec.columns - 1) + spec.noise * normal(random);
    for (std::size_t column = spec.columns; column < columns; ++column) {
      table.at(row, column) = static_cast<double>(random() % table.levels[column]);
      signal += std::sin(12.3 * table.at(row, column) + static_cast<double>(column));
    }
    table.labels.push_back(label_for(signal, spec.objective, table.classes));
    if (spec.weighted) table.weights.push_back(std::exp(normal(random)));
    if (spec.objective == Objective::lambdarank)
      table.queries.push_back(row == 0 ? 0 : table.queries.back() + (uniform(random) < 0.05 ? 1 : 0));
  }
  for (double& value : table.values) {
    if (uniform(random) < spec.missing) value = std::numeric_limits<double>::quiet_NaN();
  }
  return table;
}

SparseMatrix entries_of(const MatrixView& dense, double absent) {
  SparseMatrix entries(dense.columns, absent);
  for (std::size_t row = 0; row < dense.rows; ++row, entries.end_row()) {
    for (std::size_t column = 0; column < dense.columns; ++column) {
      if (!is_same_value(dense.at(row, column), absent)) entries.add(column, dense.at(row, column));
    }
  }
  return entries;
}

}  // namespace shardboost::test
