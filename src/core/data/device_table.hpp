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
  DeviceTable(Backend& backend, TableMemory memory, const Capacity& capacity, const Dataset& data,
              std::shared_ptr<const Cuts> cuts, const ColumnStorage& storage, std::span<const Fold> folds);
  DeviceTable(const DeviceTable&) = delete;  // its blocks point at its view
  DeviceTable& operator=(const DeviceTable&) = delete;

  void upload_labels(const Dataset& data, std::span<const Fold> folds);
  void use_max_bin(int max_bin);

  [[nodiscard]] int max_bin() const { return max_bin_; }
  [[nodiscard]] const BinnedTable& view() const { return table_; }
  [[nodiscard]] const ColumnBlocks& blocks() const { return memory_.blocks; }
  [[nodiscard]] std::size_t histogram_cells() const { return histogram_cells_; }
  [[nodiscard]] const ColumnStorage& storage() const { return *storage_; }
  // By the schema's feature.
  [[nodiscard]] const Cuts& cuts() const { return derives_ ? derived_cuts_ : *finest_cuts_; }
  [[nodiscard]] const Role* roles(std::size_t fold) const {
    return memory_.roles + fold * table_.training_rows;
  }

 private:
  void upload_rows(const LabeledRows& rows, RowIndex first);
  void use_cuts(const Cuts* fine_ends);

  Backend* backend_;
  TableMemory memory_;
  bool derives_;
  const ColumnStorage* storage_;
  std::shared_ptr<const Cuts> finest_cuts_;
  Cuts derived_cuts_;
  BinnedTable table_;
  std::size_t histogram_cells_ = 0;
  int max_bin_ = 0;
};

}  // namespace shardboost
