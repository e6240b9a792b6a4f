#include "core/data/device_table.hpp"

#include <algorithm>
#include <utility>

namespace shardboost {
namespace {

// Replaces each threshold by the number of the fine bin that it ends.
Cuts in_fine_bins(Cuts coarse, const Cuts& fine) {
  for (std::size_t feature = 0; feature < coarse.size(); ++feature) {
    const std::vector<double>& all = fine[feature].thresholds;
    for (double& threshold : coarse[feature].thresholds) {
      threshold = static_cast<double>(std::ranges::lower_bound(all, threshold) - all.begin() + 1);
    }
  }
  return coarse;
}

}  // namespace

DeviceTable::DeviceTable(Backend& backend, const TableMemory& memory, const Capacity& capacity,
                         const Dataset& data, Cuts cuts, std::span<const Fold> folds)
    : backend_(&backend),
      memory_(memory),
      derives_(capacity.fine_bin_bytes != 0),
      finest_cuts_(std::move(cuts)),
      table_{.bins = memory_.bins,
             .columns = memory_.columns,
             .group_starts = memory_.group_starts,
             .feature_bins = memory_.feature_bins,
             .labels = memory_.labels,
             .weights = memory_.weights,
             .queries = memory_.queries,
             .levels = memory_.levels,
             .level_columns = memory_.level_columns,
             .column_of = memory_.column_of,
             .rows = static_cast<RowIndex>(data.training().size() + data.validation().size()),
             .training_rows = static_cast<RowIndex>(data.training().size()),
             .features = static_cast<std::uint32_t>(capacity.features),
             .first_row = data.first_row(),
             .total_rows = data.total_training_rows(),
             .weight_scale = data.training_weights().scale} {
  const BinLayout layout(finest_cuts_);
  upload_level_columns(layout);
  finest_ = table_;
  finest_.bins = derives_ ? memory_.fine_bins : memory_.bins;
  finest_.two_byte = layout.bin_bytes == 2;

  backend.stage("upload and binning", [&] {
    const CutsView cuts_view = upload_cuts(finest_cuts_);
    upload_rows(data.training(), 0, cuts_view);
    upload_rows(data.validation(), table_.training_rows, cuts_view);
    upload_labels(data, folds);
    if (!derives_) adopt_layout();
  });
}

void DeviceTable::upload_level_columns(const BinLayout& layout) {
  if (layout.level_columns.empty()) return;
  table_.level_count = layout.level_columns.size();
  table_.level_bins = layout.level_bins;
  std::vector<std::uint32_t> column_of(table_.features, kNoColumn);
  for (std::uint32_t column = 0; column < table_.level_count; ++column)
    column_of[layout.level_columns[column].feature] = column;
  upload<LevelColumn>(*backend_, memory_.level_columns, layout.level_columns);
  upload<std::uint32_t>(*backend_, memory_.column_of, column_of);
}

void DeviceTable::upload_rows(const LabeledRows& rows, RowIndex first, CutsView cuts) {
  if (rows.size() == 0) return;
  scan_features(rows.features, rows.source, [&](std::size_t within, const MatrixView& run) {
    backend_->bin_rows(finest_, first + within, run, cuts);
  });
  if (memory_.queries != nullptr)
    upload<RowRange>(*backend_, memory_.queries + first, query_ranges(rows, first));
  if (memory_.weights == nullptr) return;
  if (rows.weights.rows != 0) return backend_->upload_column(memory_.weights + first, rows.weights);
  backend_->fill(memory_.weights + first, rows.size(), bits_as<std::uint64_t>(1.0));
}

void DeviceTable::upload_labels(const Dataset& data, std::span<const Fold> folds) {
  backend_->upload_column(memory_.labels, data.training().labels);
  backend_->upload_column(memory_.labels + table_.training_rows, data.validation().labels);
  for (std::size_t fold = 0; fold < folds.size(); ++fold) {
    upload<Role>(*backend_, memory_.roles + fold * table_.training_rows, folds[fold]);
  }
}

void DeviceTable::use_max_bin(int max_bin) {
  if (std::exchange(max_bin_, max_bin) == max_bin || !derives_) return;
  backend_->stage("coarsening", [&] {
    derived_cuts_ = coarsen(finest_cuts_, max_bin);
    table_.two_byte = BinLayout(derived_cuts_).bin_bytes == 2;
    backend_->coarsen(table_, finest_, upload_cuts(in_fine_bins(derived_cuts_, finest_cuts_)));
    adopt_layout();
  });
}

CutsView DeviceTable::upload_cuts(const Cuts& cuts) {
  std::vector<double> thresholds;
  std::vector<std::size_t> starts{0};
  for (const FeatureCuts& feature : cuts) {
    thresholds.insert(thresholds.end(), feature.thresholds.begin(), feature.thresholds.end());
    starts.push_back(thresholds.size());
  }
  upload<double>(*backend_, memory_.thresholds, thresholds);
  upload<std::size_t>(*backend_, memory_.threshold_starts, starts);
  return {memory_.thresholds, memory_.threshold_starts};
}

void DeviceTable::adopt_layout() {
  const BinLayout layout(cuts());
  table_.two_byte = layout.bin_bytes == 2;
  table_.most_bins = layout.most_bins;
  upload<std::uint32_t>(*backend_, memory_.group_starts, layout.group_starts);
  upload<std::uint32_t>(*backend_, memory_.feature_bins, layout.feature_bins);
  if (table_.columns != nullptr) backend_->copy_columns(table_);
}

}  // namespace shardboost
