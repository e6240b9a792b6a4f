#include "core/data/column_storage.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>

#include "core/data/sparse_rows.hpp"
#include "core/params/wording.hpp"
#include "core/util/interruption.hpp"
#include "core/util/parallel.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::int64_t kMostCounted = 1 << 14;  // in a bin; threads that overshoot it still fit 16 bits
constexpr std::size_t kFeaturesInCache = std::size_t{1} << 16;
constexpr std::size_t kFetchedAhead = 32;
constexpr std::size_t kValuesPerTask = std::size_t{1} << 15;
constexpr std::size_t kValuesPerStore = std::size_t{1} << 21;

std::uint32_t bin_within(const FeatureCuts& cuts, double value) {
  const std::array<std::size_t, 2> starts{0, cuts.thresholds.size()};
  return CutsView{cuts.thresholds.data(), starts.data()}.bin_of(0, value);
}

// A column as if it were sparse.
struct AbsentBin {
  std::uint32_t bin = kMissingBin;
  double entry_share = 1;  // of the sample's rows
  std::uint32_t zero_bin = 0;
  std::uint32_t one_bin = 0;
};

// A dense table has no `absent` value, so each column takes 0 or missing, whichever it has more of.
AbsentBin absent_bin_of(const FeatureCuts& cuts, std::optional<double> absent) {
  const std::uint32_t zero = bin_within(cuts, 0);
  const double values = std::reduce(cuts.sampled_rows.begin(), cuts.sampled_rows.end(), 0.0);
  const double zeros = (1 - cuts.missing_share) * cuts.sampled_rows[zero - 1] / std::max(values, 1.0);
  const bool is_missing = absent ? std::isnan(*absent) : cuts.missing_share > zeros;
  return {is_missing ? kMissingBin : zero, 1 - (is_missing ? cuts.missing_share : zeros), zero,
          bin_within(cuts, 1)};
}

// About how many values reading a row takes.
std::size_t values_per_row(const MatrixView& run) {
  if (!run.is_sparse()) return run.columns + 1;
  const std::int64_t* starts = run.sparse().starts;
  const std::size_t first = run.sparse_row(0);
  const std::size_t end = run.sparse_row(run.rows - 1) + 1;
  return (starts[end] - starts[first]) / (end - first) + 1;
}

// Whether each count is above 0 on any rank, as a bit.
Bytes unite_over_ranks(Communicator& ranks, std::span<const std::uint16_t> counts) {
  Bytes bits(divide_up<std::size_t>(counts.size(), 8));
  for (std::size_t i = 0; i < counts.size(); ++i)
    bits[i / 8] |= static_cast<std::byte>(counts[i] != 0) << i % 8;
  for (const Bytes& theirs : ranks.allgather(bits))
    std::ranges::transform(bits, theirs, bits.begin(), std::bit_or());
  return bits;
}

}  // namespace

// Tells the dense features' values of a run of rows from the sparse features' entries.
class ColumnStorage::RowReader {
 public:
  RowReader(const ColumnStorage& storage, const Cuts& cuts, const MatrixView& run)
      : bins_(storage.bins_), cuts_(cuts), run_(run), by_entries_(run.is_sparse()) {
    for (std::uint32_t feature = 0; by_entries_ && feature < bins_.size(); ++feature) {
      const FeatureBins own = bins_[feature];
      by_entries_ = own.first == kNone || bin_of(own, feature, run.sparse().absent) == own.absent;
    }
  }

  [[nodiscard]] std::size_t cost() const { return by_entries_ ? values_per_row(run_) : run_.columns; }

  // Calls dense(the table's feature, value) and sparse(bin). Absent cells of sparse rows may be left out.
  template <class Dense, class Sparse>
  void read(std::size_t row, Dense dense, Sparse sparse) const {
    const auto take = [&, bins = bins_](std::uint32_t feature, double value) {
      if (bins.empty()) return dense(feature, value);
      const FeatureBins own = bins[feature];
      if (own.first == kNone) return dense(own.absent, value);
      if (const std::uint32_t bin = bin_of(own, feature, value); bin != own.absent) sparse(bin);
    };
    if (by_entries_) {
      if (row + 1 < run_.rows && bins_.size() > kFeaturesInCache)
        for_each_entry(run_, row + 1,
                       [&](std::uint32_t feature, double) { __builtin_prefetch(&bins_[feature]); });
      return for_each_entry(run_, row, take);
    }
    for (std::uint32_t feature = 0; feature < run_.columns; ++feature) take(feature, run_.at(row, feature));
  }

 private:
  [[nodiscard]] std::uint32_t bin_of(const FeatureBins& own, std::uint32_t feature, double value) const {
    if (value == 1) return own.one;
    if (value == 0) return own.zero;
    return std::isnan(value) ? own.first : own.first + bin_within(cuts_[feature], value);
  }

  std::span<const FeatureBins> bins_;
  const Cuts& cuts_;
  MatrixView run_;
  bool by_entries_;
};

ColumnStorage::ColumnStorage(const Dataset& data, const Cuts& cuts, SparseCosts costs, const Demand& demand)
    : dense_(cuts.size()) {
  const std::optional<double> most_share = demand.sparse_share;
  const bool is_on_gpu = data.training().features.gpu >= 0 || data.validation().features.gpu >= 0;
  std::array<std::int64_t, 3> worst{costs.entry, costs.row, is_on_gpu ? 1 : 0};
  data.ranks().allreduce(worst, Reduction::max);
  const auto entry_cost = static_cast<double>(worst[0]);
  const auto features = static_cast<double>(cuts.size());
  auto cost = static_cast<double>(worst[1]);
  // Entries are found on the host, where a GPU's array would have to go first.
  if (!most_share && (worst[2] != 0 || 2 * cost > features)) return;

  const std::optional<double> absent = agree_on_absent(data.ranks(), data.training().features);
  std::vector<AbsentBin> distinct(cuts.distinct.size());
  parallel_ranges(distinct.size(), kRowsPerChunk, default_threads(),
                  [&](std::size_t begin, std::size_t end, int) {
                    for (std::size_t i = begin; i < end; ++i)
                      distinct[i] = absent_bin_of(cuts.distinct[i], absent);
                  });
  const auto choice = [&](std::size_t feature) -> const AbsentBin& { return distinct[cuts.places[feature]]; };
  const auto is_sparse = [&](std::size_t feature) {
    return !cuts[feature].codes && choice(feature).entry_share <= most_share.value_or(1 / entry_cost);
  };
  for (std::uint32_t feature = 0; feature < cuts.size(); ++feature) {
    cost += is_sparse(feature) ? entry_cost * choice(feature).entry_share : 1;
    if (!is_sparse(feature)) features_.push_back(feature);
  }
  // The stages count on one group at least.
  const auto share_at = [&](std::uint32_t place) { return distinct[place].entry_share; };
  if (features_.empty())
    features_.push_back(std::ranges::max_element(cuts.places, {}, share_at) - cuts.places.begin());
  if (features_.size() == cuts.size() || (!most_share && 2 * cost > features)) {
    features_ = {};
    return;
  }

  dense_ = features_.size();
  bins_.resize(cuts.size());
  std::size_t all_bins = 0;
  for (std::uint32_t feature = 0, place = 0; feature < cuts.size(); ++feature) {
    if (place < dense_ && features_[place] == feature) {
      bins_[feature].absent = place++;
      continue;
    }
    const auto first = static_cast<std::uint32_t>(all_bins);
    bins_[feature] = {first, first + choice(feature).bin, first + choice(feature).zero_bin,
                      first + choice(feature).one_bin};
    all_bins += cuts[feature].sampled_rows.size() + 1;
  }
  if (all_bins > SparseTable::kMostCells) {
    throw InputError(fmt::format("the sparse columns have {} bins in all, and the limit is {}; lower {}",
                                 all_bins, SparseTable::kMostCells, option_name("max_bin")));
  }
  features_.resize(divide_up(dense_, kGroupWidth) * kGroupWidth, kNone);
  cell_of_.assign(all_bins, kNone);
  number_cells(data, cuts, std::min(demand.fewest_leaf_rows, kMostCounted));
}

// One pass over the table counts its entries, and those in each bin until there are `enough`.
std::vector<std::uint16_t> ColumnStorage::count_entries(const Dataset& data, const Cuts& cuts,
                                                        std::uint16_t enough) {
  std::vector<std::uint16_t> counts(cell_of_.size());
  const auto survey = [&](std::size_t, const MatrixView& run) {
    const RowReader reader(*this, cuts, run);
    const auto survey_rows = [&](std::size_t begin, std::size_t end, int) {
      std::vector<std::uint32_t> bins;  // gathered first, so that their counts are fetched side by side
      const auto ignore = [](std::uint32_t, double) {};
      for (std::size_t row = begin; row < end; ++row)
        reader.read(row, ignore, [&](std::uint32_t bin) { bins.push_back(bin); });
      for (std::size_t i = 0; i < bins.size(); ++i) {
        __builtin_prefetch(&counts[bins[std::min(i + kFetchedAhead, bins.size() - 1)]]);
        const std::atomic_ref count(counts[bins[i]]);
        if (count.load(std::memory_order_relaxed) < enough) count.fetch_add(1, std::memory_order_relaxed);
      }
      std::atomic_ref(entries_) += bins.size();
    };
    parallel_ranges(run.rows, divide_up(kValuesPerTask, reader.cost()), default_threads(), survey_rows);
  };
  interruptibly(data.ranks(), [&] {
    for (const LabeledRows* rows : {&data.training(), &data.validation()})
      scan_on_host(rows->features, rows->source, survey);
  });
  return counts;
}

void ColumnStorage::number_cells(const Dataset& data, const Cuts& cuts, std::uint16_t enough) {
  const std::vector<std::uint16_t> counts = count_entries(data, cuts, enough);
  const auto bins_of = [&](std::uint32_t feature) { return cuts[feature].sampled_rows.size() + 1; };
  const auto own_entries = [&](std::uint32_t feature) {
    const std::span own = std::span(counts).subspan(bins_[feature].first, bins_of(feature));
    return std::accumulate(own.begin(), own.end(), std::int64_t{0});
  };
  std::vector<std::int64_t> entries(bins_.size());
  for (std::uint32_t feature = 0; feature < bins_.size(); ++feature) {
    if (bins_[feature].first != kNone) entries[feature] = own_entries(feature);
  }
  data.ranks().allreduce(entries, Reduction::sum);
  const Bytes used = unite_over_ranks(data.ranks(), counts);

  std::vector<std::uint32_t> not_stored;
  for (std::uint32_t feature = 0; feature < bins_.size(); ++feature) {
    const FeatureBins own = bins_[feature];
    if (own.first == kNone) continue;
    if (entries[feature] < enough) {
      std::fill_n(&cell_of_[own.first], bins_of(feature), kNotStored);
      entries_ -= own_entries(feature);
      not_stored.push_back(feature);
      continue;
    }
    features_.push_back(feature);
    columns_.push_back({cells(), own.absent - own.first});
    for (std::size_t bin = own.first, end = bin + bins_of(feature); bin < end; ++bin) {
      if (std::to_integer<int>(used[bin / 8] >> bin % 8) % 2 == 0) continue;
      cell_of_[bin] = cells();
      cell_bins_.push_back(bin - own.first);
    }
  }
  if (!columns_.empty()) columns_.push_back({cells()});
  features_.insert(features_.end(), not_stored.begin(), not_stored.end());
}

std::size_t ColumnStorage::host_bytes() const {
  const auto bytes = [](const auto& items) { return std::span(items).size_bytes(); };
  const std::size_t buffers = features_.empty() ? 0 : kValuesPerStore * sizeof(double);
  return bytes(features_) + bytes(bins_) + bytes(cell_of_) + bytes(columns_) + bytes(cell_bins_) + buffers;
}

std::vector<std::uint32_t> ColumnStorage::feature_bins(const Cuts& cuts) const {
  std::vector<std::uint32_t> bins = layout(cuts).feature_bins;
  if (sparse_columns() != 0) bins.resize(divide_up(bins.size(), std::size_t{kGroupWidth}) * kGroupWidth);
  for (std::uint32_t column = 0; column < sparse_columns(); ++column)
    bins.push_back(cuts[features_[bins.size()]].sampled_rows.size() + 1);
  return bins;
}

void ColumnStorage::store(const LabeledRows& rows, const Cuts& cuts,
                          const std::function<void(std::size_t, const StoredRows&)>& visit) const {
  const auto store_rows = [&](std::size_t first, const MatrixView& run) {
    if (features_.empty() && !run.is_sparse()) return visit(first, {run});
    const auto visit_part = [&](std::size_t within, const StoredRows& part) { visit(first + within, part); };
    if ((run.is_sparse() ? run.sparse().type : run.type) == ValueType::float32)
      return store_run<float>(run, cuts, visit_part);
    store_run<double>(run, cuts, visit_part);
  };
  (features_.empty() ? scan_features : scan_on_host)(rows.features, rows.source, store_rows);
}

// `rows` come as where each row's bins end, and leave as how many of its cells are stored. The lookups have a
// pass of their own, so that many are in flight at once.
void ColumnStorage::turn_into_cells(std::vector<std::uint32_t>& bins, std::span<std::uint64_t> rows) const {
  for (std::uint32_t& bin : bins) bin = cell_of_[bin];
  if (std::ranges::count(bins, kNone) != 0) throw InputError("the features were changed while in use");
  std::size_t next = 0;
  std::size_t kept = 0;
  for (std::uint64_t& row : rows) {
    const std::size_t before = kept;
    for (; next < row; ++next) {
      bins[kept] = bins[next];
      kept += bins[next] != kNotStored ? 1 : 0;
    }
    row = kept - before;
  }
  bins.resize(kept);
}

template <class Value>
void ColumnStorage::store_run(const MatrixView& run, const Cuts& cuts,
                              const std::function<void(std::size_t, const StoredRows&)>& visit) const {
  const RowReader reader(*this, cuts, run);
  const std::size_t task_rows = divide_up(kValuesPerTask, reader.cost() + dense_);
  const std::size_t most_rows = std::min(run.rows, divide_up(kValuesPerStore, reader.cost() + dense_));
  const auto absent = static_cast<Value>(run.is_sparse() ? run.sparse().absent : 0);
  const auto values = std::make_unique_for_overwrite<Value[]>(most_rows * dense_);
  std::vector<std::vector<std::uint32_t>> by_task(divide_up(most_rows, task_rows));
  std::vector<std::uint64_t> row_ends(most_rows);
  std::vector<std::uint32_t> entries;
  for (std::size_t first = 0; first < run.rows; first += most_rows) {
    const std::size_t rows = std::min(most_rows, run.rows - first);
    parallel_ranges(rows, task_rows, default_threads(), [&](std::size_t begin, std::size_t end, int) {
      std::vector<std::uint32_t> own = std::move(by_task[begin / task_rows]);
      own.clear();
      for (std::size_t row = begin; row < end; ++row) {
        Value* const dense = &values[row * dense_];
        std::fill_n(dense, dense_, absent);
        reader.read(
            first + row,
            [=](std::uint32_t feature, double value) { dense[feature] = static_cast<Value>(value); },
            [&](std::uint32_t bin) { own.push_back(bin); });
        row_ends[row] = own.size();
      }
      turn_into_cells(own, std::span(row_ends).subspan(begin, end - begin));
      by_task[begin / task_rows] = std::move(own);
    });
    const std::span ends(row_ends.data(), rows);
    std::inclusive_scan(ends.begin(), ends.end(), ends.begin());
    entries.resize(std::max<std::size_t>(entries.size(), ends.back()));
    parallel_ranges(rows, task_rows, default_threads(), [&](std::size_t begin, std::size_t, int) {
      std::ranges::copy(by_task[begin / task_rows], entries.data() + (begin == 0 ? 0 : ends[begin - 1]));
    });
    visit(first, {MatrixView::row_major(values.get(), rows, dense_),
                  ends.first(columns_.empty() ? 0 : rows),
                  {entries.data(), ends.back()}});
  }
}

}  // namespace shardboost
