#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/data/dataset.hpp"
#include "core/data/sparse_rows.hpp"

namespace shardboost::test {

struct TestTable {
  std::size_t columns = 0;
  std::size_t classes = 0;
  std::vector<double> values;  // row-major
  std::vector<double> labels;
  std::vector<double> weights;  // or empty
  std::vector<double> offsets{};
  std::vector<double> queries{};
  std::vector<std::size_t> levels{};  // by column, 0 for a number; or empty
  std::vector<double> label_pairs{};  // [row][2], which then take the place of `labels`; or empty

  [[nodiscard]] std::size_t rows() const { return labels.size(); }
  [[nodiscard]] double weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
  double& at(std::size_t row, std::size_t column) { return values[row * columns + column]; }
  [[nodiscard]] double at(std::size_t row, std::size_t column) const {
    return values[row * columns + column];
  }
  [[nodiscard]] MatrixView features() const { return MatrixView::row_major(values.data(), rows(), columns); }
  [[nodiscard]] LabeledRows shard(int rank = 0, int ranks = 1) const;
  [[nodiscard]] Schema schema() const;
  [[nodiscard]] TestTable select(const std::vector<std::size_t>& picked) const;
};

struct TableSpec {
  std::size_t rows = 600;
  std::size_t columns = 6;
  Objective objective = Objective::l2;
  double missing = 0;  // share of the values
  bool weighted = false;
  int distinct = 0;  // values per column; 0 for real numbers
  double noise = 0.3;
  std::uint64_t seed = 1;
  std::vector<std::size_t> levels{};  // of further, categorical columns
};

// Seeded, with a label that can be learned from the first few columns.
TestTable make_table(const TableSpec& spec);

// Of the cells that are not `absent`.
SparseMatrix entries_of(const MatrixView& dense, double absent);

}  // namespace shardboost::test
