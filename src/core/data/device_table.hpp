#pragma once

#include <span>

#include "core/backend.hpp"
#include "core/data/column_storage.hpp"
#include "core/data/folds.hpp"
#include "core/memory/workspace.hpp"

namespace shardboost {

// A dataset in a backend's memory. Its values are binned once; each other max_bin is derived from those bins.
class DeviceTable {
 public:
  // `cuts` are the finest that any trial needs. The storage must outlive it.
  DeviceTable(Backend& backend, const TableMemory& memory, const Capacity& capacity, const Dataset& data,
              std::shared_ptr<const Cuts> cuts, const ColumnStorage& storage, std::span<const Fold> folds);

  void upload_labels(const Dataset& data, std::span<const Fold> folds);
  void use_max_bin(int max_bin);

  [[nodiscard]] int max_bin() const { return max_bin_; }
  [[nodiscard]] const BinnedTable& view() const { return table_; }
  [[nodiscard]] const SparseTable& sparse() const { return sparse_; }
  [[nodiscard]] const ColumnStorage& storage() const { return *storage_; }
  // By the schema's feature.
  [[nodiscard]] const Cuts& cuts() const { return derives_ ? derived_cuts_ : *finest_cuts_; }
  [[nodiscard]] BinLayout layout() const { return storage_->layout(cuts()); }
  [[nodiscard]] const Role* roles(std::size_t fold) const {
    return memory_.roles + fold * table_.training_rows;
  }

 private:
  CutsView upload_cuts(const Cuts& cuts);
  void upload_level_columns(const BinLayout& layout);
  void upload_rows(const LabeledRows& rows, RowIndex first, CutsView cuts);
  void upload_entries(RowIndex first, const StoredRows& rows);
  void upload_cells(const Cuts* in_fine_bins);
  void adopt_layout();

  Backend* backend_;
  TableMemory memory_;
  bool derives_;
  const ColumnStorage* storage_;
  std::shared_ptr<const Cuts> finest_cuts_;
  Cuts derived_cuts_;
  BinnedTable finest_;
  BinnedTable table_;
  SparseTable sparse_;
  int max_bin_ = 0;
};

}  // namespace shardboost
