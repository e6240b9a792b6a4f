#include "support/tables.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <string>

namespace shardboost::test {

LabeledRows TestTable::shard(int rank, int ranks) const {
  const std::size_t first = rows() * rank / ranks;
  const std::size_t count = rows() * (rank + 1) / ranks - first;
  return {MatrixView::row_major(values.data() + first * columns, count, columns),
          MatrixView::row_major(labels.data() + first, count, 1),
          weights.empty() ? MatrixView{} : MatrixView::row_major(weights.data() + first, count, 1)};
}

Schema TestTable::schema() const {
  Schema names;
  for (std::size_t column = 0; column < columns; ++column) names.features.push_back(std::to_string(column));
  for (std::size_t label = 0; label < classes; ++label) names.classes.push_back(std::to_string(label));
  return names;
}

TestTable TestTable::select(const std::vector<std::size_t>& picked) const {
  TestTable part{columns, classes, {}, {}, {}};
  for (const std::size_t row : picked) {
    for (std::size_t column = 0; column < columns; ++column) part.values.push_back(at(row, column));
    part.labels.push_back(labels[row]);
    if (!weights.empty()) part.weights.push_back(weights[row]);
  }
  return part;
}

TestTable make_table(const TableSpec& spec) {
  std::mt19937_64 random(spec.seed);
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform;
  TestTable table{spec.columns, 0, std::vector<double>(spec.rows * spec.columns), {}, {}};
  if (spec.objective == Objective::binary) table.classes = 2;
  if (spec.objective == Objective::multiclass) table.classes = 3;
  for (double& value : table.values) {
    value = spec.distinct > 0 ? std::floor(uniform(random) * spec.distinct) - (spec.distinct - 1) / 2.0
                              : normal(random);
  }
  for (std::size_t row = 0; row < spec.rows; ++row) {
    const auto x = [&](std::size_t column) { return table.at(row, column % spec.columns); };
    const double signal =
        x(0) + std::sin(2 * x(1)) * x(2) + 0.5 * x(spec.columns - 1) + spec.noise * normal(random);
    const double classes = static_cast<double>(table.classes);
    table.labels.push_back(classes == 0 ? signal
                                        : std::clamp(std::floor(signal + classes / 2), 0.0, classes - 1));
    if (spec.weighted) table.weights.push_back(std::exp(normal(random)));
  }
  for (double& value : table.values) {
    if (uniform(random) < spec.missing) value = std::numeric_limits<double>::quiet_NaN();
  }
  return table;
}

}  // namespace shardboost::test
