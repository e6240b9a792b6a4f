#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/data/dataset.hpp"
#include "core/data/feature_source.hpp"
#include "shardboost/matrix.hpp"

namespace shardboost::api {

// Compressed rows: those of row i are entries starts[i] to starts[i + 1].
struct SparseRows {
  const std::int64_t* starts = nullptr;
  const std::int32_t* columns = nullptr;
  const double* values = nullptr;
  double absent = 0;  // the value of a cell without an entry
};

// Feature values that someone else owns: dense on the host or on a GPU, or sparse.
class Features {
 public:
  Features() = default;
  explicit Features(const MatrixView& dense);
  Features(std::size_t rows, std::size_t columns, const SparseRows& sparse);

  // It has no data if there is a source.
  [[nodiscard]] MatrixView view() const;
  [[nodiscard]] const FeatureSource* source() const { return source_.get(); }
  [[nodiscard]] std::size_t rows() const { return matrix_.rows; }
  [[nodiscard]] std::size_t columns() const { return matrix_.columns; }
  [[nodiscard]] int gpu() const { return matrix_.gpu; }

  [[nodiscard]] Features slice(std::size_t first, std::size_t count) const;
  void scan(const VisitRows& visit) const { scan_features(view(), source(), visit); }

 private:
  MatrixView matrix_;
  SparseRows sparse_;
  std::shared_ptr<const FeatureSource> source_;
};

struct RowRun {
  std::size_t first = 0;
  std::size_t count = 0;
};

// A table as the caller gives it. The columns are as in LabeledRows.
struct Rows {
  Features features{};
  MatrixView labels{};
  MatrixView weights{};
  MatrixView offsets{};
  MatrixView queries{};

  [[nodiscard]] std::size_t size() const { return labels.rows; }
  // The engine leaves out rows of weight zero.
  [[nodiscard]] bool counts(std::size_t row) const { return weights.rows == 0 || weights.at(row) > 0; }
  // Valid for as long as this is.
  [[nodiscard]] LabeledRows labeled() const;

  // Throws InputError unless each column has a value for every row, or is left out.
  void check_lengths() const;
  // One of `parts` runs of about equal length, none of which divides a query.
  [[nodiscard]] RowRun part(int index, int parts) const;
  [[nodiscard]] Rows slice(const RowRun& range) const;
};

// Appends the items of the rows that count.
template <class T>
void append_counted(std::vector<T>& counted, const Rows& rows, std::span<const T> by_row) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows.counts(row)) counted.push_back(by_row[row]);
  }
}

// The reverse: an item for every row, which is `filler` where the row does not count.
template <class T>
std::vector<T> for_every_row(const Rows& rows, std::span<const T> counted, T filler) {
  std::vector<T> by_row(rows.size(), filler);
  for (std::size_t row = 0, next = 0; row < rows.size(); ++row) {
    if (rows.counts(row)) by_row[row] = counted[next++];
  }
  return by_row;
}

}  // namespace shardboost::api
