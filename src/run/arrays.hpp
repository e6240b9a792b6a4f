#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/data/dataset.hpp"
#include "core/data/feature_source.hpp"
#include "run/data_source.hpp"
#include "run/spec.hpp"
#include "shardboost/matrix.hpp"

namespace shardboost {

// Feature values that someone else owns: dense on the host or on a GPU, or sparse.
class Features {
 public:
  Features() = default;
  // It keeps a copy of a view's SparseRows, though not of their arrays.
  explicit Features(const MatrixView& matrix);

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
  std::shared_ptr<const SparseRows> sparse_;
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
  // Valid for as long as this is.
  [[nodiscard]] LabeledRows labeled() const;

  // Throws InputError unless each column has a value for every row, or is left out.
  void check_lengths() const;
  // One of `parts` runs of about equal length, none of which divides a query.
  [[nodiscard]] RowRun part(int index, int parts) const;
  [[nodiscard]] Rows slice(const RowRun& range) const;
};

// A caller's tables. Their values must outlive whatever reads them.
struct Arrays {
  Schema schema{};
  Rows training{};
  Rows validation{};
  bool local_rows = false;    // under mpirun: each process gives only its own rows, and not all the same
  std::vector<Fold> folds{};  // of the caller's own making: a role for each training row, of weight zero too
  FoldKeys fold_keys{};       // if they are neither the queries nor a feature

  [[nodiscard]] TableShape shape() const;
  // The run of these rows that is this rank's.
  [[nodiscard]] RowRun own_run(const Rows& rows, const Communicator& group) const {
    return local_rows ? RowRun{0, rows.size()} : rows.part(group.rank(), group.size());
  }
};

// The arguments must outlive it.
std::unique_ptr<DataSource> make_array_source(const Arrays& arrays, const RunSpec& spec);

// Appends the items of the rows that count. The engine leaves out those of weight zero.
template <class T>
void append_counted(std::vector<T>& counted, const LabeledRows& rows, std::span<const T> by_row) {
  if (rows.weights.rows == 0) {
    counted.insert(counted.end(), by_row.begin(), by_row.end());
    return;
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows.weight(row) > 0) counted.push_back(by_row[row]);
  }
}

// The reverse, and collective: appends an item for every row that the caller gave, which is `filler` where
// the row does not count. `own` are the engine's items for this rank's `rows`.
template <class T>
void append_gathered(std::vector<T>& all, const Arrays& arrays, Communicator& group, const LabeledRows& rows,
                     std::span<const T> own, T filler) {
  std::vector<T> storage;
  if (own.size() != rows.size()) {
    for (std::size_t row = 0, next = 0; row < rows.size(); ++row)
      storage.push_back(rows.weight(row) > 0 ? own[next++] : filler);
    own = storage;
  }
  if (!arrays.local_rows && group.size() > 1) own = storage = concatenate_over_ranks(group, own);
  all.insert(all.end(), own.begin(), own.end());
}

}  // namespace shardboost
