#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "core/tree/node_search.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/vectorized.hpp"

namespace shardboost::cpu {
namespace {

constexpr RowIndex kBinsPerSortedRow = 12;  // scanning this many bins takes as long as sorting one row

template <class T>
using ByLane = std::array<T, kGroupWidth>;

// One node's histogram, for one group of features.
struct GroupHistogram {
  const std::int64_t* words;
  std::uint32_t group;
  std::uint32_t bins;
  std::uint32_t planes;

  [[nodiscard]] Sums cell(std::size_t bin, std::size_t lane) const {
    return read_cell(words + bin * planes * kGroupWidth + lane, planes);
  }
};

// Exact below 2^51. Unlike a cast, it is an instruction that AVX2 has.
double to_double(std::int64_t sum) {
  constexpr double kAnchor = 0x1.8p52;
  return bits_as<double>(sum + bits_as<std::int64_t>(kAnchor)) - kAnchor;
}

// Whether to_double() holds for all of a tree's sums. At the leaf scale they are below 2^62.
bool sums_fit_doubles(const TreeTask& task) {
  const auto fits = [](const Scale& scale) { return scale.leaf_exponent - scale.split_exponent >= 12; };
  const TreeState& state = *task.scratch.state;
  return fits(state.gradient_scale) && (task.unit_hessian || fits(state.hessian_scale));
}

// Raises each lane's ceiling to the best ChildScore of its splits whose left side starts at `first_bin`.
template <std::uint32_t kPlanes>
void raise_ceilings(ByLane<double>& ceilings, GroupHistogram histogram, std::uint32_t first_bin,
                    const Regularization limits, const Sums total) {
  histogram.planes = kPlanes;  // now a constant
  const auto min_rows = static_cast<double>(limits.min_rows);
  ByLane<std::int64_t> gradients{};
  ByLane<std::int64_t> hessians{};
  ByLane<std::int64_t> rows{};
  ByLane<double> best = ceilings;
  for (std::size_t bin = first_bin; bin < histogram.bins; ++bin) {
    for (std::size_t lane = 0; lane < kGroupWidth; ++lane) {
      const Sums cell = histogram.cell(bin, lane);
      const double left_gradient = to_double(gradients[lane] += cell.gradient);
      const double left_rows = to_double(rows[lane] += cell.rows);
      const double left_hessian =
          kPlanes > kHessianPlane ? to_double(hessians[lane] += cell.hessian) : left_rows;
      const double right_hessian = to_double(total.hessian) - left_hessian;
      const ChildScore score = child_score(limits, left_gradient, left_hessian,
                                           to_double(total.gradient) - left_gradient, right_hessian);
      const bool enough_rows = lesser(left_rows, to_double(total.rows) - left_rows) >= min_rows;
      const bool enough_hessian = lesser(left_hessian, right_hessian) >= limits.min_hessian;
      const double quotient = score.numerator / score.denominator;
      best[lane] = greater(best[lane], (enough_rows & enough_hessian) ? quotient : 0);
    }
  }
  ceilings = best;
}

// No split of a lane scores more than its ceiling. All lanes are scanned at once, without a branch.
ByLane<double> find_ceilings(const TreeTask& task, const Sums& total, const GroupHistogram& histogram) {
  ByLane<double> ceilings{};
  if (!sums_fit_doubles(task)) {
    ceilings.fill(std::numeric_limits<double>::infinity());
    return ceilings;
  }
  const std::uint32_t lanes = std::min(kGroupWidth, task.features.all - histogram.group * kGroupWidth);
  bool any_missing = false;
  for (std::uint32_t lane = 0; lane < lanes; ++lane)
    any_missing |= histogram.cell(kMissingBin, lane).rows != 0;
  const Regularization& limits = task.scratch.state->limits;
  vectorized([&] {
    // Missing values go left in a scan from their bin, and right in a scan from the next.
    for (std::uint32_t first_bin = any_missing ? kMissingBin : 1; first_bin <= 1; ++first_bin) {
      histogram.planes > kHessianPlane ? raise_ceilings<3>(ceilings, histogram, first_bin, limits, total)
                                       : raise_ceilings<2>(ceilings, histogram, first_bin, limits, total);
    }
  });
  return ceilings;
}

// Searches the lanes from the highest ceiling down, until none can reach the bar: as a rule, only one.
void search_histogram(const Wave& wave, const TreeTask& task, const SearchedNode& searched,
                      const GroupHistogram& histogram) {
  if (!searched.splittable) return;
  SplitSearch search = searched.start_search(task);
  bool any_usable = false;
  for (std::uint32_t lane = 0; lane < kGroupWidth && !any_usable; ++lane)
    any_usable = searched.may_use(task, histogram.group * kGroupWidth + lane);
  ByLane<double> ceilings =
      any_usable ? find_ceilings(task, searched.node->sums, histogram) : ByLane<double>{};
  while (any_usable) {
    const auto lane = static_cast<std::uint32_t>(std::ranges::max_element(ceilings) - ceilings.begin());
    if (std::exchange(ceilings[lane], -1) < search.bar()) break;
    const std::uint32_t feature = histogram.group * kGroupWidth + lane;
    if (!searched.may_use(task, feature)) continue;
    const Sums missing = histogram.cell(kMissingBin, lane);
    Sums below;
    if (task.extra_trees && !wave.table.dense.is_vacant(feature)) {
      const std::uint32_t drawn = task.drawn_bin(feature, searched.node->path);
      for (std::uint32_t bin = 1; bin <= drawn && bin < histogram.bins; ++bin)
        below += histogram.cell(bin, lane);
      search.consider(feature, drawn, below, missing);
      continue;
    }
    const auto occupied_after = [&](std::uint32_t bin) {
      while (++bin < histogram.bins && histogram.cell(bin, lane).rows == 0) continue;
      return bin < histogram.bins ? bin : kNoBin;
    };
    for (std::uint32_t next = occupied_after(kMissingBin); next != kNoBin;) {
      const std::uint32_t bin = std::exchange(next, occupied_after(next));
      search.consider(feature, task.threshold_bin(bin, next), below += histogram.cell(bin, lane), missing);
    }
  }
  wave.proposal(task.scratch, searched.index, histogram.group) = search.best();
}

void search_build(const Wave& wave, const HistogramSearch& item) {
  const std::size_t words = std::size_t{item.bins} * wave.planes * kGroupWidth;
  search_histogram(wave, *item.task, item.own, {item.built, item.group, item.bins, wave.planes});
  if (item.own.kept != nullptr) std::copy_n(item.built, words, item.own.kept);
  if (item.parent != nullptr) {
    std::int64_t* difference = item.sibling.kept != nullptr ? item.sibling.kept : item.built;
    vectorized(
        [&] { std::transform(item.parent, item.parent + words, item.built, difference, std::minus()); });
    search_histogram(wave, *item.task, item.sibling, {difference, item.group, item.bins, wave.planes});
  }
  std::fill_n(item.built, words, 0);
}

void search_in_own_histogram(const Wave& wave, const SmallNodeSearch& item, ThreadScratch& scratch) {
  const std::uint32_t bins = wave.table.dense.bins_in(item.group);
  const std::size_t words = std::size_t{bins} * wave.planes * kGroupWidth;
  scratch.histogram.resize(std::max(scratch.histogram.size(), words));
  std::int64_t* histogram = scratch.histogram.data();
  add_piece(wave, {item.rows, item.pairs, 0, item.count, item.group, histogram, true}, scratch, nullptr);
  search_histogram(wave, *item.task, item.own, {histogram, item.group, bins, wave.planes});
  std::fill_n(histogram, words, 0);
}

void search_by_sorting(const Wave& wave, const SmallNodeSearch& item) {
  constexpr int kRowBits = 16;
  const TreeTask& task = *item.task;
  SplitSearch search = item.own.start_search(task);
  std::vector<std::uint32_t> order(item.count);  // a bin above the index of its row
  for (std::uint32_t feature = item.group * kGroupWidth; feature < (item.group + 1) * kGroupWidth;
       ++feature) {
    if (!item.own.may_use(task, feature)) continue;
    for (RowIndex i = 0; i < item.count; ++i)
      order[i] = wave.table.dense.bin(item.rows[i], feature) << kRowBits | i;
    std::ranges::sort(order);
    Sums missing;
    Sums below;
    const std::uint32_t last = task.extra_trees ? task.drawn_bin(feature, item.own.node->path) : kLastBin;
    for (RowIndex i = 0; i < item.count && order[i] >> kRowBits <= last; ++i) {
      const std::uint32_t bin = order[i] >> kRowBits;
      (bin == kMissingBin ? missing : below) += sums_of(item.pairs[static_cast<std::uint16_t>(order[i])]);
      const std::uint32_t next = i + 1 < item.count ? order[i + 1] >> kRowBits : kNoBin;
      if (bin != kMissingBin && next != bin && !task.extra_trees)
        search.consider(feature, task.threshold_bin(bin, next), below, missing);
    }
    if (task.extra_trees) search.consider(feature, last, below, missing);
  }
  wave.proposal(task.scratch, item.own.index, item.group) = search.best();
}

}  // namespace

void CpuBackend::search_groups(const Wave& wave, const Load& load) {
  parallel_for(std::size_t{load.builds} * wave.table.dense.groups(), threads_,
               [&](std::size_t item, int) { search_build(wave, HistogramSearch(wave, item)); });
}

void CpuBackend::search_small_nodes(const Wave& wave, const Load& load) {
  const std::size_t groups = wave.table.dense.groups();
  // One group after another, so that its bins stay in the cache.
  parallel_for(load.small_nodes * groups, threads_, [&](std::size_t index, int worker) {
    const SmallNodeSearch item(wave, index % load.small_nodes * groups + index / load.small_nodes);
    const std::uint32_t bins = wave.table.dense.bins_in(item.group);
    if (bins > kMostPrivateBins || item.count * kBinsPerSortedRow < bins)
      return search_by_sorting(wave, item);
    search_in_own_histogram(wave, item, scratch_[worker]);
  });
}

}  // namespace shardboost::cpu
