#include "core/columns/dense_block.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/backend.hpp"
#include "core/columns/column_slice.hpp"
#include "core/memory/workspace.hpp"

namespace shardboost {
namespace {

// With more groups than this, routing rows is a small part of the work, and not worth a second table.
constexpr std::size_t kMostGroupsForColumnCopy = 8;

// Its values are binned once, and each coarser max_bin is derived from those bins.
class DenseBlock final : public ColumnBlock {
 public:
  DenseBlock(const TableArenas& arenas, const Capacity& capacity)
      : bins_(arenas.rows.take<std::byte>(capacity.groups() * capacity.group_bytes(), kTablePurpose)),
        columns_(arenas.device.take<std::byte>(
            capacity.column_copy ? capacity.rows * capacity.features * capacity.bin_bytes : 0,
            kByColumnPurpose)),
        group_starts_(arenas.device.take<std::uint32_t>(capacity.groups() + 1, kTablePurpose)),
        thresholds_(arenas.device.take<double>(std::max(capacity.thresholds, capacity.fine_thresholds),
                                               kTablePurpose)),
        threshold_starts_(arenas.device.take<std::size_t>(capacity.features + 1, kTablePurpose)),
        fetched_group_(arenas.device.take<std::byte>(capacity.shares_passes ? capacity.group_bytes() : 0,
                                                     "one streamed group of features")) {}

  void take_cold_memory(Arena& rows, const Capacity& capacity) override {
    const std::size_t cells = capacity.rows * capacity.groups() * kGroupWidth;
    fine_.bins = rows.take<std::byte>(cells * capacity.fine_bin_bytes, "its finest binning");
  }

  void store(RowIndex first_row, const StoredRows& rows) override {
    BinnedTable table = *table_;
    table.dense.bins = fine_.bins;
    backend_->bin_rows(table, first_row, rows.dense, {thresholds_, threshold_starts_});
  }

  std::size_t use_cuts(const Cuts& cuts, const Cuts* fine_ends, std::size_t /*cells_before*/) override {
    DenseTable& view = table_->dense;
    layout_ = storage_->layout(cuts);
    view.two_byte = layout_->bin_bytes == 2;
    view.most_bins = layout_->most_bins;
    view.all_bins = layout_->group_starts.back();
    upload<std::uint32_t>(*backend_, group_starts_, layout_->group_starts);
    if (fine_ends != nullptr) backend_->coarsen(view, fine_, upload_cuts(*fine_ends));
    if (view.columns != nullptr) backend_->copy_columns(view);
    return layout_->group_cells();
  }

  void for_each_cell(std::uint32_t planes, const CellVisitor& visit) const override {
    std::vector<std::uint32_t> lane_bins = layout_->feature_bins;
    for (const LevelColumn& column : layout_->level_columns) lane_bins[column.feature] = 0;
    const std::vector<std::uint32_t>& starts = layout_->group_starts;
    for (std::size_t group = 0; group + 1 < starts.size(); ++group) {
      const std::size_t first = group * kGroupWidth;
      const std::size_t lanes = std::min<std::size_t>(kGroupWidth, lane_bins.size() - first);
      for (std::size_t row = starts[group]; row < starts[group + 1]; ++row) {
        for (std::size_t lane = 0; lane < lanes; ++lane) {
          if (row - starts[group] < lane_bins[first + lane])
            visit(row * planes * kGroupWidth + lane, first + lane);
        }
      }
    }
  }

  void build_histograms(const Wave& wave, const Load& load) override {
    const std::int64_t rows = load.cost - load.builds * wave.limits.build_overhead;
    searched_ = false;
    if (wave.capacity->shares_passes && rows > wave.table.total_rows) return build_in_one_pass(wave, load);
    backend_->stage("histograms", [&] {
      if (wave.capacity->ranks == 1 && wave.vector_size == 1)
        searched_ = backend_->build_and_search_groups(wave, load);
      if (!searched_) backend_->build_groups(wave, load);
    });
  }

  void search_histograms(const Wave& wave, const Load& load) override {
    if (!searched_) backend_->stage("split search", [&] { backend_->search_groups(wave, load); });
  }

 private:
  void open_view(const Cuts& finest) override {
    table_->dense = {.bins = bins_,
                     .columns = columns_,
                     .group_starts = group_starts_,
                     .feature_bins = table_->feature_bins,
                     .two_byte = storage_->layout(finest).bin_bytes == 2,
                     .rows = table_->rows,
                     .features = storage_->dense_features()};
    void* const apart = std::exchange(fine_, table_->dense).bins;
    if (apart != nullptr) fine_.bins = apart;
    upload_cuts(finest);
  }

  CutsView upload_cuts(const Cuts& cuts) {
    std::vector<double> thresholds;
    std::vector<std::size_t> starts{0};
    for (std::uint32_t feature = 0; feature < table_->dense.features; ++feature) {
      const std::vector<double>& own = cuts[storage_->schema_feature(feature)].thresholds;
      thresholds.insert(thresholds.end(), own.begin(), own.end());
      starts.push_back(thresholds.size());
    }
    upload<double>(*backend_, thresholds_, thresholds);
    upload<std::size_t>(*backend_, threshold_starts_, starts);
    return {thresholds_, threshold_starts_};
  }

  // For a paged table, when the step's builds would between them fetch more rows than it has.
  void build_in_one_pass(const Wave& wave, const Load& load) {
    const auto kept = static_cast<std::uint32_t>(wave.capacity->kept_groups);
    Wave part = wave;
    DenseTable& groups = part.table.dense;
    groups = wave.table.dense.only_groups(0, kept);
    if (kept != 0) backend_->stage("histograms", [&] { backend_->build_groups(part, load); });
    for (std::uint32_t group = kept; group < wave.table.dense.groups(); ++group) {
      groups = wave.table.dense.only_groups(group, 1);
      const void* outside = std::exchange(groups.bins, fetched_group_);
      backend_->stage("streaming", [&] { backend_->fetch(groups.bins, outside, groups.group_bytes()); });
      backend_->stage("histograms", [&] { backend_->build_groups(part, load); });
    }
  }

  std::byte* bins_;
  std::byte* columns_;
  std::uint32_t* group_starts_;
  double* thresholds_;
  std::size_t* threshold_starts_;
  std::byte* fetched_group_;  // see Capacity::shares_passes
  DenseTable fine_;           // by the finest cuts; its bins lie apart only if max_bin is searched
  std::optional<BinLayout> layout_;
  bool searched_ = false;  // as this step's were built, which only a lone rank with its one lane does
};

}  // namespace

void size_dense_block(Capacity& capacity, const BlockSource& source) {
  const Demand& demand = source.demand;
  capacity.features = source.storage.dense_features();
  capacity.feature_bins = source.layout.feature_bins;
  capacity.thresholds = source.layout.thresholds;
  capacity.bin_bytes = source.layout.bin_bytes;
  capacity.gathers_columns = demand.least_column_share < kGatheredShare;
  capacity.column_share = demand.most_column_share;
  capacity.column_copy = capacity.groups() <= kMostGroupsForColumnCopy || capacity.gathers_columns;
  capacity.histogram_words += source.layout.group_cells() * capacity.planes;
  if (demand.lowest_max_bin == demand.highest_max_bin) return;
  const BinLayout fine = source.storage.layout(source.cuts);
  capacity.fine_thresholds = fine.thresholds;
  capacity.fine_bin_bytes = fine.bin_bytes;
}

std::unique_ptr<ColumnBlock> take_dense_block(const TableArenas& arenas, const Capacity& capacity) {
  return std::make_unique<DenseBlock>(arenas, capacity);
}

}  // namespace shardboost
