#pragma once

#include <span>

#include "core/backend.hpp"
#include "core/data/bin_layout.hpp"
#include "core/data/folds.hpp"
#include "core/memory/workspace.hpp"

namespace shardboost {

// A dataset in a backend's memory. Its values are binned once; each other max_bin is derived from those bins.
class DeviceTable {
 public:
  // `cuts` are the finest that any trial needs.
  DeviceTable(Backend& backend, const TableMemory& memory, const Capacity& capacity, const Dataset& data,
              Cuts cuts, std::span<const Fold> folds);

  void upload_labels(const Dataset& data, std::span<const Fold> folds);
  void use_max_bin(int max_bin);

  [[nodiscard]] int max_bin() const { return max_bin_; }
  [[nodiscard]] const BinnedTable& view() const { return table_; }
  [[nodiscard]] const Cuts& cuts() const { return derives_ ? derived_cuts_ : finest_cuts_; }
  [[nodiscard]] const Role* roles(std::size_t fold) const {
    return memory_.roles + fold * table_.training_rows;
  }

 private:
  CutsView upload_cuts(const Cuts& cuts);
  void upload_level_columns(const BinLayout& layout);
  void upload_rows(const LabeledRows& rows, RowIndex first, CutsView cuts);
  void adopt_layout();

  Backend* backend_;
  TableMemory memory_;
  bool derives_;
  Cuts finest_cuts_;
  Cuts derived_cuts_;
  BinnedTable finest_;
  BinnedTable table_;
  int max_bin_ = 0;
};

}  // namespace shardboost
