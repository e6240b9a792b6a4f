#include "core/data/device_table.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/data/query_ranges.hpp"
#include "shardboost/error.hpp"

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

DeviceTable::DeviceTable(Backend& backend, const TableMemory& memory, const Capacity& capacity,
                         const Dataset& data, std::shared_ptr<const Cuts> cuts, const ColumnStorage& storage,
                         std::span<const Fold> folds)
    : backend_(&backend),
      memory_(memory),
      derives_(capacity.fine_bin_bytes != 0),
      storage_(&storage),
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
             .weight_scale = data.training_weights().scale},
      sparse_{.row_starts = memory_.row_starts,
              .entries = memory_.entries,
              .columns = memory_.sparse_columns,
              .cell_bins = memory_.cell_bins,
              .schema_features = memory_.schema_features,
              .cell_starts = memory_.cell_starts,
              .cell_rows = memory_.cell_rows,
              .first_feature = table_.groups() * kGroupWidth,
              .count = storage.sparse_columns(),
              .cells = storage.cells()} {
  const BinLayout layout = storage.layout(*finest_cuts_);
  upload_level_columns(layout);
  finest_ = table_;
  finest_.bins = derives_ ? memory_.fine_bins : memory_.bins;
  finest_.two_byte = layout.bin_bytes == 2;

  backend.stage("upload and binning", [&] {
    const CutsView cuts_view = upload_cuts(*finest_cuts_);
    upload_rows(data.training(), 0, cuts_view);
    upload_rows(data.validation(), table_.training_rows, cuts_view);
    if (memory_.queries != nullptr) {
      upload_query_of_each_row(backend, memory_.queries, 0, data.training_queries());
      upload_query_of_each_row(backend, memory_.queries, table_.training_rows, data.validation_queries());
    }
    upload_labels(data, folds);
    if (!derives_) adopt_layout();
    if (sparse_.count == 0) return;
    clear(backend, memory_.row_starts, 1);
    upload(backend, memory_.schema_features,
           storage.schema_features().first(sparse_.first_feature + sparse_.count));
    upload_cells(nullptr);
    if (sparse_.cell_rows != nullptr) backend.list_rows_of_cells(sparse_, table_.rows);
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
  storage_->store(rows, *finest_cuts_, [&](std::size_t within, const StoredRows& run) {
    backend_->bin_rows(finest_, first + within, run.dense, cuts);
    upload_entries(first + within, run);
  });
  if (memory_.weights == nullptr) return;
  if (rows.weights.rows != 0) return backend_->upload_column(memory_.weights + first, rows.weights);
  backend_->fill(memory_.weights + first, rows.size(), bits_as<std::uint64_t>(1.0));
}

void DeviceTable::upload_entries(RowIndex first, const StoredRows& rows) {
  if (sparse_.own_entries + rows.entries.size() > storage_->entries())
    throw InputError("the features were changed while in use");
  if (rows.row_ends.empty()) return;
  std::vector<std::uint64_t> ends(rows.row_ends.begin(), rows.row_ends.end());
  for (std::uint64_t& end : ends) end += sparse_.own_entries;
  upload<std::uint64_t>(*backend_, memory_.row_starts + first + 1, ends);
  upload(*backend_, memory_.entries + sparse_.own_entries, rows.entries);
  sparse_.own_entries += rows.entries.size();
}

void DeviceTable::upload_cells(const Cuts* in_fine_bins) {
  std::vector<SparseColumn> columns = storage_->columns();
  std::vector<std::uint16_t> bins = storage_->cell_bins();
  for (std::uint32_t column = 0; in_fine_bins != nullptr && column < sparse_.count; ++column) {
    const std::vector<double>& ends =
        (*in_fine_bins)[storage_->schema_feature(sparse_.first_feature + column)].thresholds;
    const std::array<std::size_t, 2> starts{0, ends.size()};
    const CutsView cuts{ends.data(), starts.data()};
    columns[column].absent_bin = cuts.coarser_bin(0, columns[column].absent_bin);
    for (std::uint32_t cell = columns[column].first_cell; cell < columns[column + 1].first_cell; ++cell)
      bins[cell] = cuts.coarser_bin(0, bins[cell]);
  }
  upload<SparseColumn>(*backend_, memory_.sparse_columns, columns);
  upload<std::uint16_t>(*backend_, memory_.cell_bins, bins);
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
    table_.two_byte = layout().bin_bytes == 2;
    const Cuts ends = in_fine_bins(derived_cuts_, *finest_cuts_);
    backend_->coarsen(table_, finest_, upload_cuts(ends));
    if (sparse_.count != 0) upload_cells(&ends);
    adopt_layout();
  });
}

CutsView DeviceTable::upload_cuts(const Cuts& cuts) {
  std::vector<double> thresholds;
  std::vector<std::size_t> starts{0};
  for (std::uint32_t feature = 0; feature < table_.features; ++feature) {
    const std::vector<double>& own = cuts[storage_->schema_feature(feature)].thresholds;
    thresholds.insert(thresholds.end(), own.begin(), own.end());
    starts.push_back(thresholds.size());
  }
  upload<double>(*backend_, memory_.thresholds, thresholds);
  upload<std::size_t>(*backend_, memory_.threshold_starts, starts);
  return {memory_.thresholds, memory_.threshold_starts};
}

void DeviceTable::adopt_layout() {
  const BinLayout layout = this->layout();
  table_.two_byte = layout.bin_bytes == 2;
  table_.most_bins = layout.most_bins;
  upload<std::uint32_t>(*backend_, memory_.group_starts, layout.group_starts);
  std::vector<std::uint32_t> bins = layout.feature_bins;
  if (sparse_.count != 0) bins.resize(sparse_.first_feature);
  for (std::uint32_t column = 0; column < sparse_.count; ++column)
    bins.push_back(cuts()[storage_->schema_feature(sparse_.first_feature + column)].sampled_rows.size() + 1);
  upload<std::uint32_t>(*backend_, memory_.feature_bins, bins);
  if (table_.columns != nullptr) backend_->copy_columns(table_);
}

}  // namespace shardboost
