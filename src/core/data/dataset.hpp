#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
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
  [[nodiscard]] std::span<const RowRange> training_queries() const { return training_queries_; }
  [[nodiscard]] std::span<const RowRange> validation_queries() const { return validation_queries_; }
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
  // What the views of a part refer to once its rows of weight zero are dropped.
  struct KeptRows {
    std::vector<std::uint32_t> rows;
    std::vector<double> query_numbers;  // the given ids could join two queries that became neighbours
  };

  static void drop_weightless_rows(LabeledRows& rows, std::vector<RowRange>& queries, KeptRows& kept);

  Communicator* ranks_;
  Schema schema_;
  LabeledRows given_training_;
  KeptRows kept_training_;
  KeptRows kept_validation_;
  LabeledRows training_;
  LabeledRows validation_;
  std::vector<RowRange> training_queries_;
  std::vector<RowRange> validation_queries_;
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
