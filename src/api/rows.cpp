#include "api/rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/model/predict.hpp"
#include "core/util/parallel.hpp"
#include "cuda/device_array.hpp"
#include "shardboost/error.hpp"

namespace shardboost::api {
namespace {

// Makes a few rows dense at a time.
class SparseSource final : public FeatureSource {
 public:
  SparseSource(const MatrixView& shape, const SparseRows& sparse)
      : rows_(shape.rows), columns_(shape.columns), sparse_(sparse) {}

  void scan(const VisitRows& visit) const override {
    constexpr std::size_t kValuesAtOnce = std::size_t{1} << 21;
    const std::size_t run = divide_up(kValuesAtOnce, std::max<std::size_t>(columns_, 1));
    std::vector<double> values;
    for (std::size_t first = 0; first < rows_; first += run) {
      const std::size_t rows = std::min(run, rows_ - first);
      values.assign(rows * columns_, sparse_.absent);
      for (std::size_t row = 0; row < rows; ++row) write_row(first + row, values.data() + row * columns_);
      visit(first, MatrixView::row_major(values.data(), rows, columns_));
    }
  }

  [[nodiscard]] std::vector<double> gather(std::span<const std::uint32_t> rows) const override {
    std::vector<double> values(rows.size() * columns_, sparse_.absent);
    for (std::size_t i = 0; i < rows.size(); ++i) write_row(rows[i], values.data() + i * columns_);
    return values;
  }

 private:
  void write_row(std::size_t row, double* dense) const {
    for (std::int64_t entry = sparse_.starts[row]; entry < sparse_.starts[row + 1]; ++entry)
      dense[sparse_.columns[entry]] = sparse_.values[entry];
  }

  std::size_t rows_;
  std::size_t columns_;
  SparseRows sparse_;
};

class GpuSource final : public FeatureSource {
 public:
  explicit GpuSource(const MatrixView& matrix) : matrix_(matrix) {}

  void scan(const VisitRows& visit) const override { visit(0, matrix_); }
  [[nodiscard]] std::vector<double> gather(std::span<const std::uint32_t> rows) const override {
    return download_rows(matrix_, rows);
  }

 private:
  MatrixView matrix_;
};

}  // namespace

Features::Features(const MatrixView& dense) : matrix_(dense) {
  if (dense.gpu >= 0) source_ = std::make_shared<GpuSource>(dense);
}

Features::Features(std::size_t rows, std::size_t columns, const SparseRows& sparse)
    : matrix_{.rows = rows, .columns = columns},
      sparse_(sparse),
      source_(std::make_shared<SparseSource>(matrix_, sparse)) {}

MatrixView Features::view() const {
  return source_ ? MatrixView{.rows = rows(), .columns = columns(), .gpu = gpu()} : matrix_;
}

Features Features::slice(std::size_t first, std::size_t count) const {
  if (sparse_.starts == nullptr) return Features(slice_of_rows(matrix_, first, count));
  SparseRows rest = sparse_;
  rest.starts += first;
  return {count, columns(), rest};
}

LabeledRows Rows::labeled() const {
  return {features.view(), labels, weights, offsets, queries, features.source()};
}

void Rows::check_lengths() const {
  for (const auto& [column, name] : {std::pair(&labels, "labels"), std::pair(&weights, "weights"),
                                     std::pair(&offsets, "offsets"), std::pair(&queries, "queries")}) {
    if (column->rows == features.rows() || (column->rows == 0 && column != &labels)) continue;
    throw InputError(fmt::format("there are {} rows and {} {}; give one for each row", features.rows(),
                                 column->rows, name));
  }
}

RowRun Rows::part(int index, int parts) const {
  const auto start_of = [&](std::size_t part) {
    std::size_t row = size() * part / parts;
    while (row > 0 && row < queries.rows && queries.at(row) == queries.at(row - 1)) ++row;
    return row;
  };
  const std::size_t first = start_of(index);
  return {first, start_of(index + 1) - first};
}

Rows Rows::slice(const RowRun& range) const {
  const auto cut = [&](const MatrixView& column) { return slice_of_rows(column, range.first, range.count); };
  return {features.slice(range.first, range.count), cut(labels), cut(weights), cut(offsets), cut(queries)};
}

}  // namespace shardboost::api
