#pragma once

#include <cstdint>

#include "core/tree/wave.hpp"

namespace shardboost {

// Some rows of one build, for one group of features or one window on the categorical bins.
struct BuildPiece {
  const RowIndex* rows = nullptr;  // null for the root, whose rows are first, first + 1, ...
  const QuantizedPair* pairs = nullptr;
  RowIndex first = 0;  // indexes `rows` and `pairs`
  RowIndex end = 0;
  std::uint32_t group = 0;
  std::int64_t* histogram = nullptr;  // the group's part, or the whole categorical one
  bool whole = false;                 // no other piece adds to the same part
};

// Lays a step's builds end to end, each once per group, and cuts that line into equal shares. So workers
// finish together whether there is one huge node or a thousand small ones, and few share a histogram.
// With `level_windows`, those take the place of the groups.
template <class Work>
SHARDBOOST_HD void for_each_piece(const Wave& wave, std::uint32_t share, std::uint32_t shares, Work work,
                                  std::uint32_t level_windows = 0) {
  const Load total = wave.loads_before[wave.trees];
  const std::int64_t groups = level_windows != 0 ? level_windows : wave.table.groups();
  const auto share_length = divide_up<std::int64_t>(total.cost * groups, shares);
  std::int64_t at = share * share_length;
  const std::int64_t stop = lesser(at + share_length, total.cost * groups);
  if (at >= stop) return;

  const auto cost_before = [&](std::uint32_t build) {
    if (build == total.builds) return total.cost;
    const WorkItem item = wave.locate_build(build);
    return wave.loads_before[item.tree].cost + wave.tasks[item.tree].scratch.builds[item.index].cost_before;
  };
  auto build =
      count_leading(total.builds - 1, [&](std::uint32_t i) { return cost_before(i + 1) * groups <= at; });
  for (std::int64_t start = cost_before(build); at < stop; ++build) {
    const std::int64_t cost = cost_before(build + 1) - start;
    const WorkItem item = wave.locate_build(build);
    const TreeScratch& tree = wave.tasks[item.tree].scratch;
    const NodeIndex node = tree.builds[item.index].node;
    const Segment segment = tree.segments[node];
    // Costs count all ranks' rows, so a place on the line stands for a fraction of this rank's.
    const auto row_at = [&](std::int64_t place) {
      const auto overhead = wave.limits.build_overhead;
      const auto passed =
          static_cast<double>(clamped<std::int64_t>(place - overhead / 2, 0, cost - overhead));
      return segment.begin(node) +
             static_cast<RowIndex>(passed / static_cast<double>(cost - overhead) * segment.size);
    };
    for (auto group = (at - start * groups) / cost; group < groups && at < stop; ++group) {
      const std::int64_t part_start = start * groups + group * cost;
      const std::int64_t until = lesser(stop, part_start + cost);
      const RowIndex first = row_at(at - part_start);
      const RowIndex end = row_at(until - part_start);
      const auto group_index = static_cast<std::uint32_t>(group);
      if (first < end) {
        work(BuildPiece{node == 0 ? nullptr : tree.listed_rows, node == 0 ? tree.pairs : tree.listed_pairs,
                        first, end, group_index,
                        wave.part(wave.built, build, level_windows != 0 ? wave.table.groups() : group_index),
                        end - first == segment.size});
      }
      at = until;
    }
    start += cost;
  }
}

}  // namespace shardboost
