#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/communicator.hpp"
#include "core/data/binned_table.hpp"
#include "core/data/feature_source.hpp"
#include "shardboost/matrix.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

// Bounds that keep squared sums of weighted gradients far from overflow.
inline constexpr double kLargestLabel = 1e75;
inline constexpr double kLargestWeight = 1e30;
inline constexpr std::size_t kMostQueryRows =
    10'000;  // one thread, or one block of a GPU, takes a whole query

// One rank's rows. Ranks hold consecutive runs of the table in rank order, and a run may be empty.
struct LabeledRows {
  MatrixView features;
  MatrixView labels;     // Schema::label_columns(); for classes, indexes into Schema::classes
  MatrixView weights;    // one column, or no rows if every weight is 1
  MatrixView offsets{};  // added to the margins: one column per output, or no rows
  // One column, or no rows. Neighbours with equal values are one query, which must lie whole on one rank.
  MatrixView queries{};
  const FeatureSource* source = nullptr;  // if set, `features` has no data; see scan_features()

  [[nodiscard]] std::size_t size() const { return labels.rows; }
  [[nodiscard]] double weight(std::size_t row) const { return weights.rows == 0 ? 1 : weights.at(row); }
};

// Calls work(begin, end) for each query's rows.
template <class Work>
void for_each_query(const LabeledRows& rows, Work work) {
  for (std::size_t begin = 0, end = 1; end <= rows.queries.rows; ++end) {
    if (end < rows.queries.rows && rows.queries.at(end) == rows.queries.at(begin)) continue;
    work(begin, end);
    begin = end;
  }
}

// For each row, the rows of its query, numbered from `first_row`.
std::vector<RowRange> query_ranges(const LabeledRows& rows, RowIndex first_row);

// Of all ranks' training and validation rows.
struct LabelSummary {
  double lowest = kLargestLabel;
  double highest = -kLargestLabel;
  bool whole = true;
  bool intervals = true;  // of two columns: each row's are the bounds of a positive time
};

// Of all ranks' rows.
struct WeightSummary {
  bool all_one = true;
  double scale = 1;  // makes weights integers whose total fits 61 bits
  double total = 0;  // of the training rows only
};

// A checked view of a sharded table, less its rows of weight zero. The values must outlive it.
class Dataset {
 public:
  // Collective. Throws InputError on every rank for bad labels or weights, or if there are no rows.
  Dataset(Communicator& ranks, Schema schema, const LabeledRows& training,
          const LabeledRows& validation = {});
  Dataset(const Dataset&) = delete;
  Dataset& operator=(const Dataset&) = delete;
  ~Dataset() = default;

  [[nodiscard]] Communicator& ranks() const { return *ranks_; }
  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] const LabeledRows& training() const { return training_; }
  [[nodiscard]] const LabeledRows& validation() const { return validation_; }
  // The training rows as they were given, those of weight zero included.
  [[nodiscard]] const LabeledRows& given_training() const { return given_training_; }

  // The number of this rank's first training row among all ranks'.
  [[nodiscard]] std::int64_t first_row() const { return first_row_; }
  [[nodiscard]] std::int64_t total_training_rows() const { return total_training_rows_; }
  [[nodiscard]] std::int64_t total_validation_rows() const { return total_validation_rows_; }
  [[nodiscard]] const WeightSummary& training_weights() const { return training_weights_; }
  [[nodiscard]] const WeightSummary& validation_weights() const { return validation_weights_; }
  [[nodiscard]] const LabelSummary& labels() const { return labels_; }
  [[nodiscard]] bool has_queries() const { return has_queries_; }
  [[nodiscard]] RowIndex longest_query() const { return longest_query_; }  // on any rank
  [[nodiscard]] std::size_t offset_columns() const { return offset_columns_; }
  // Though the training rows have them.
  [[nodiscard]] bool validation_lacks_offsets() const { return validation_lacks_offsets_; }

 private:
  Communicator* ranks_;
  Schema schema_;
  LabeledRows given_training_;
  std::vector<std::uint32_t> kept_training_rows_;
  std::vector<std::uint32_t> kept_validation_rows_;
  LabeledRows training_;
  LabeledRows validation_;
  std::int64_t first_row_ = 0;
  std::int64_t total_training_rows_ = 0;
  std::int64_t total_validation_rows_ = 0;
  WeightSummary training_weights_;
  WeightSummary validation_weights_;
  LabelSummary labels_;
  bool has_queries_ = false;
  RowIndex longest_query_ = 0;
  std::size_t offset_columns_ = 0;
  bool validation_lacks_offsets_ = false;
};

}  // namespace shardboost
