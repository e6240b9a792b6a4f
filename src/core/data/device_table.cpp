#include "core/data/device_table.hpp"

#include <algorithm>
#include <utility>

#include "core/data/query_ranges.hpp"

namespace shardboost {
namespace {

// Replaces each threshold by the number of the fine bin that it ends.
Cuts in_fine_bins(Cuts coarse, const Cuts& fine) {
  for (std::size_t place = 0; place < coarse.distinct.size(); ++place) {
    const std::vector<double>& all = fine.distinct[place].thresholds;
    for (double& threshold : coarse.distinct[place].thresholds) {
      threshold = static_cast<double>(std::ranges::lower_bound(all, threshold) - all.begin() + 1);
    }
  }
  return coarse;
}

}  // namespace

DeviceTable::DeviceTable(Backend& backend, TableMemory memory, const Capacity& capacity, const Dataset& data,
                         std::shared_ptr<const Cuts> cuts, const ColumnStorage& storage,
                         std::span<const Fold> folds)
    : backend_(&backend),
      memory_(std::move(memory)),
      derives_(capacity.fine_bin_bytes != 0),
      storage_(&storage),
      finest_cuts_(std::move(cuts)),
      table_{.feature_bins = memory_.feature_bins,
             .labels = memory_.labels,
             .weights = memory_.weights,
             .queries = memory_.queries,
             .rows = static_cast<RowIndex>(data.training().size() + data.validation().size()),
             .training_rows = static_cast<RowIndex>(data.training().size()),
             .first_row = data.first_row(),
             .total_rows = data.total_training_rows(),
             .weight_scale = data.training_weights().scale} {
  backend.stage("upload and binning", [&] {
    for (const auto& block : blocks()) block->open(backend, storage, table_, *finest_cuts_);
    upload_rows(data.training(), 0);
    upload_rows(data.validation(), table_.training_rows);
    for (const auto& block : blocks()) block->finish_storing();
    if (memory_.queries != nullptr) {
      upload_query_of_each_row(backend, memory_.queries, 0, data.training_queries());
      upload_query_of_each_row(backend, memory_.queries, table_.training_rows, data.validation_queries());
    }
    upload_labels(data, folds);
    if (!derives_) use_cuts(nullptr);
  });
}

void DeviceTable::upload_rows(const LabeledRows& rows, RowIndex first) {
  if (rows.size() == 0) return;
  storage_->store(rows, *finest_cuts_, [&](std::size_t within, const StoredRows& run) {
    for (const auto& block : blocks()) block->store(first + within, run);
  });
  if (memory_.weights == nullptr) return;
  if (rows.weights.rows != 0) return backend_->upload_column(memory_.weights + first, rows.weights);
  backend_->fill(memory_.weights + first, rows.size(), bits_as<std::uint64_t>(1.0));
}

void DeviceTable::upload_labels(const Dataset& data, std::span<const Fold> folds) {
  upload_columns(*backend_, memory_.labels, table_.rows, data.training().labels);
  upload_columns(*backend_, memory_.labels + table_.training_rows, table_.rows, data.validation().labels);
  for (std::size_t fold = 0; fold < folds.size(); ++fold) {
    upload<Role>(*backend_, memory_.roles + fold * table_.training_rows, folds[fold]);
  }
}

void DeviceTable::use_max_bin(int max_bin) {
  if (std::exchange(max_bin_, max_bin) == max_bin || !derives_) return;
  backend_->stage("coarsening", [&] {
    derived_cuts_ = coarsen(*finest_cuts_, max_bin);
    const Cuts ends = in_fine_bins(derived_cuts_, *finest_cuts_);
    use_cuts(&ends);
  });
}

void DeviceTable::use_cuts(const Cuts* fine_ends) {
  upload<std::uint32_t>(*backend_, memory_.feature_bins, storage_->feature_bins(cuts()));
  histogram_cells_ = 0;
  for (const auto& block : blocks()) histogram_cells_ += block->use_cuts(cuts(), fine_ends, histogram_cells_);
}

}  // namespace shardboost
