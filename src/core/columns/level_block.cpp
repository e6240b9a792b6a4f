#include "core/columns/level_block.hpp"

#include <algorithm>
#include <vector>

#include "core/backend.hpp"
#include "core/memory/workspace.hpp"

namespace shardboost {
namespace {

class LevelBlock final : public ColumnBlock {
 public:
  LevelBlock(const TableArenas& arenas, const Capacity& capacity)
      : categories_(capacity.categories),
        bins_(arenas.rows.take<std::uint16_t>(capacity.rows * categories_.size(), kTablePurpose)),
        columns_(arenas.device.take<LevelColumn>(categories_.size(), kTablePurpose)),
        column_of_(arenas.device.take<std::uint32_t>(capacity.features, kTablePurpose)) {}

  // Its values arrive with those of the groups; see DenseKernels::bin_rows().
  void store(RowIndex /*first_row*/, const StoredRows& /*rows*/) override {}

  // No max_bin merges levels.
  std::size_t use_cuts(const Cuts& /*cuts*/, const Cuts* /*fine_ends*/, std::size_t cells_before) override {
    table_->levels.cells_before = cells_before;
    return table_->levels.cells;
  }

  void for_each_cell(std::uint32_t planes, const CellVisitor& visit) const override {
    for (const LevelColumn& column : categories_) {
      for (std::size_t bin = 0; bin < column.bins; ++bin)
        visit((table_->levels.cells_before + column.first_bin + bin) * planes, column.feature);
    }
  }

  void build_histograms(const Wave& wave, const Load& load) override {
    backend_->stage("level histograms", [&] { backend_->build_levels(wave, load); });
  }

  void search_histograms(const Wave& wave, const Load& load) override {
    backend_->stage("level search", [&] { backend_->search_levels(wave, load); });
  }

 private:
  void open_view(const Cuts& /*finest*/) override {
    table_->levels = {.bins = bins_,
                      .columns = columns_,
                      .column_of = column_of_,
                      .count = static_cast<std::uint32_t>(categories_.size()),
                      .cells = categories_.back().first_bin + categories_.back().bins};
    table_->dense.vacancies = column_of_;
    std::vector<std::uint32_t> column_of(table_->dense.features, kNoColumn);
    for (std::uint32_t column = 0; column < categories_.size(); ++column)
      column_of[categories_[column].feature] = column;
    upload<LevelColumn>(*backend_, columns_, categories_);
    upload<std::uint32_t>(*backend_, column_of_, column_of);
  }

  std::vector<LevelColumn> categories_;
  std::uint16_t* bins_;
  LevelColumn* columns_;
  std::uint32_t* column_of_;
};

}  // namespace

void size_level_block(Capacity& capacity, const BlockSource& source) {
  capacity.categories = source.layout.level_columns;
  capacity.only_groups &= capacity.categories.empty();
  for (const LevelColumn& column : capacity.categories) {
    capacity.histogram_words += column.bins * capacity.planes;
    capacity.set_room =
        std::max(capacity.set_room, std::min<std::size_t>(source.demand.listed_levels, column.bins));
  }
}

std::unique_ptr<ColumnBlock> take_level_block(const TableArenas& arenas, const Capacity& capacity) {
  return capacity.categories.empty() ? nullptr : std::make_unique<LevelBlock>(arenas, capacity);
}

}  // namespace shardboost
