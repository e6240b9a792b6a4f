#include "core/columns/sparse_block.hpp"

#include <array>
#include <vector>

#include "core/backend.hpp"
#include "core/memory/workspace.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

class SparseBlock final : public ColumnBlock {
 public:
  SparseBlock(const TableArenas& arenas, const Capacity& capacity)
      : entries_(arenas.rows.take<std::uint32_t>(capacity.sparse_entries, kTablePurpose)),
        row_starts_(arenas.device.take<std::uint64_t>(capacity.rows + 1, kTablePurpose)),
        columns_(arenas.device.take<SparseColumn>(capacity.sparse_columns + 1, kTablePurpose)),
        cell_bins_(arenas.device.take<std::uint16_t>(capacity.sparse_cells, kTablePurpose)),
        schema_features_(arenas.device.take<std::uint32_t>(capacity.numbered_features, kTablePurpose)) {
    if (!capacity.whole_trees) return;
    cell_starts_ = arenas.device.take<std::uint64_t>(capacity.sparse_cells + 1, kByColumnPurpose);
    cell_rows_ = arenas.device.take<RowIndex>(capacity.sparse_entries, kByColumnPurpose);
  }

  void store(RowIndex first_row, const StoredRows& rows) override {
    std::uint64_t& stored = table_->sparse.own_entries;
    if (stored + rows.entries.size() > storage_->entries())
      throw InputError("the features were changed while in use");
    std::vector<std::uint64_t> ends(rows.row_ends.begin(), rows.row_ends.end());
    for (std::uint64_t& end : ends) end += stored;
    upload<std::uint64_t>(*backend_, row_starts_ + first_row + 1, ends);
    upload(*backend_, entries_ + stored, rows.entries);
    stored += rows.entries.size();
  }

  void finish_storing() override {
    if (cell_rows_ != nullptr) backend_->list_rows_of_cells(table_->sparse, table_->rows);
  }

  std::size_t use_cuts(const Cuts& /*cuts*/, const Cuts* fine_ends, std::size_t cells_before) override {
    SparseTable& view = table_->sparse;
    view.cells_before = cells_before;
    std::vector<SparseColumn> columns = storage_->columns();
    std::vector<std::uint16_t> bins = storage_->cell_bins();
    for (std::uint32_t column = 0; fine_ends != nullptr && column < view.count; ++column) {
      const std::vector<double>& ends =
          (*fine_ends)[storage_->schema_feature(view.first_feature + column)].thresholds;
      const std::array<std::size_t, 2> starts{0, ends.size()};
      const CutsView cuts{ends.data(), starts.data()};
      columns[column].absent_bin = cuts.coarser_bin(0, columns[column].absent_bin);
      for (std::uint32_t cell = columns[column].first_cell; cell < columns[column + 1].first_cell; ++cell)
        bins[cell] = cuts.coarser_bin(0, bins[cell]);
    }
    upload<SparseColumn>(*backend_, columns_, columns);
    upload<std::uint16_t>(*backend_, cell_bins_, bins);
    return view.cells;
  }

  void for_each_cell(std::uint32_t planes, const CellVisitor& visit) const override {
    const SparseTable& view = table_->sparse;
    const std::vector<SparseColumn>& columns = storage_->columns();
    for (std::uint32_t column = 0; column < view.count; ++column) {
      for (std::uint32_t cell = columns[column].first_cell; cell < columns[column + 1].first_cell; ++cell)
        visit((view.cells_before + cell) * planes, view.first_feature + column);
    }
  }

  void build_histograms(const Wave& wave, const Load& load) override {
    backend_->stage("sparse histograms", [&] { backend_->build_sparse(wave, load); });
  }

  void search_histograms(const Wave& wave, const Load& load) override {
    backend_->stage("sparse search", [&] { backend_->search_sparse(wave, load); });
  }

 private:
  void open_view(const Cuts& /*finest*/) override {
    SparseTable& view = table_->sparse = {.row_starts = row_starts_,
                                          .entries = entries_,
                                          .columns = columns_,
                                          .cell_bins = cell_bins_,
                                          .cell_starts = cell_starts_,
                                          .cell_rows = cell_rows_,
                                          .first_feature = table_->dense.groups() * kGroupWidth,
                                          .count = storage_->sparse_columns(),
                                          .cells = storage_->cells()};
    table_->schema_features = schema_features_;
    clear(*backend_, row_starts_, 1);
    upload(*backend_, schema_features_, storage_->schema_features().first(view.first_feature + view.count));
  }

  std::uint32_t* entries_;
  std::uint64_t* row_starts_;
  SparseColumn* columns_;
  std::uint16_t* cell_bins_;
  std::uint32_t* schema_features_;
  std::uint64_t* cell_starts_ = nullptr;
  RowIndex* cell_rows_ = nullptr;
};

}  // namespace

void size_sparse_block(Capacity& capacity, const BlockSource& source) {
  capacity.sparse_columns = source.storage.sparse_columns();
  capacity.sparse_cells = source.storage.cells();
  capacity.sparse_entries =
      reduce_over_ranks(source.ranks, static_cast<std::int64_t>(source.storage.entries()), Reduction::max);
  capacity.only_groups &= capacity.sparse_columns == 0;
  capacity.histogram_words += capacity.sparse_cells * capacity.planes;
  capacity.part_cells += capacity.sparse_cells;
}

std::unique_ptr<ColumnBlock> take_sparse_block(const TableArenas& arenas, const Capacity& capacity) {
  return capacity.sparse_columns == 0 ? nullptr : std::make_unique<SparseBlock>(arenas, capacity);
}

}  // namespace shardboost
