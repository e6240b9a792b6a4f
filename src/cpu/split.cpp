#include <algorithm>
#include <array>

#include "core/node_search.hpp"
#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {
namespace {

void search_histogram(const Wave& wave, const HistogramSearch& item, const SearchedNode& searched,
                      const std::int64_t* histogram) {
  if (!searched.splittable) return;
  const TreeTask& task = *item.task;
  const std::size_t bin_words = std::size_t{wave.planes} * kGroupWidth;
  SplitSearch search(task.scratch.state->limits, searched.node->sums);
  for (std::uint32_t lane = 0; lane < kGroupWidth; ++lane) {
    const std::uint32_t feature = item.group * kGroupWidth + lane;
    if (!searched.may_use(task, feature)) continue;
    const Sums missing = read_cell(histogram + lane, wave.planes);
    Sums below;
    for (std::uint32_t bin = 1; bin < item.bins; ++bin) {
      const Sums cell = read_cell(histogram + bin * bin_words + lane, wave.planes);
      if (cell.rows != 0) search.consider(feature, bin, below += cell, missing);
    }
  }
  wave.proposal(task.scratch, searched.index, item.group) = search.best();
}

void search_build(const Wave& wave, const HistogramSearch& item) {
  const std::size_t words = std::size_t{item.bins} * wave.planes * kGroupWidth;
  search_histogram(wave, item, item.own, item.built);
  if (item.own.kept != nullptr) std::copy_n(item.built, words, item.own.kept);
  if (item.parent != nullptr) {
    std::int64_t* difference = item.sibling.kept != nullptr ? item.sibling.kept : item.built;
    for (std::size_t i = 0; i < words; ++i) difference[i] = item.parent[i] - item.built[i];
    search_histogram(wave, item, item.sibling, difference);
  }
  std::fill_n(item.built, words, 0);
}

void search_small_node(const Wave& wave, const SmallNodeSearch& item) {
  constexpr int kRowBits = 16;
  const TreeTask& task = *item.task;
  SplitSearch search(task.scratch.state->limits, item.own.node->sums);
  std::vector<std::uint32_t> order(item.count);  // a bin above the index of its row
  for (std::uint32_t feature = item.group * kGroupWidth; feature < (item.group + 1) * kGroupWidth;
       ++feature) {
    if (!item.own.may_use(task, feature)) continue;
    for (RowIndex i = 0; i < item.count; ++i)
      order[i] = wave.table.bin(item.rows[i], feature) << kRowBits | i;
    std::ranges::sort(order);
    Sums missing;
    Sums below;
    for (RowIndex i = 0; i < item.count; ++i) {
      const std::uint32_t bin = order[i] >> kRowBits;
      (bin == kMissingBin ? missing : below) += sums_of(item.pairs[static_cast<std::uint16_t>(order[i])]);
      const bool last_of_bin = i + 1 == item.count || order[i + 1] >> kRowBits != bin;
      if (bin != kMissingBin && last_of_bin) search.consider(feature, bin, below, missing);
    }
  }
  wave.proposal(task.scratch, item.own.index, item.group) = search.best();
}

}  // namespace

void CpuBackend::search_histograms(const Wave& wave, const Load& load) {
  parallel_for(std::size_t{load.builds} * wave.table.groups(), threads_,
               [&](std::size_t item, int) { search_build(wave, HistogramSearch(wave, item)); });
}

void CpuBackend::search_small_nodes(const Wave& wave, const Load& load) {
  parallel_for(std::size_t{load.small_nodes} * wave.table.groups(), threads_,
               [&](std::size_t item, int) { search_small_node(wave, SmallNodeSearch(wave, item)); });
}

}  // namespace shardboost::cpu
