#pragma once

#include <cstdint>

#include "core/tree/wave.hpp"

namespace shardboost {

// Some rows of one build, for one group of features or one window on another block's cells.
struct BuildPiece {
  const RowIndex* rows = nullptr;  // null for the root, whose rows are first, first + 1, ...
  const QuantizedPair* pairs = nullptr;
  RowIndex first = 0;  // indexes `rows` and `pairs`
  RowIndex end = 0;
  std::uint32_t group = 0;
  std::int64_t* histogram = nullptr;  // the group's part, or for a window the whole
  bool whole = false;                 // no other piece adds to the same part
  std::uint32_t build = 0;
  RowIndex node_rows = 0;
};

struct PieceRules {
  std::uint32_t windows = 0;    // if any, they take the place of the groups
  std::int64_t added_cost = 0;  // of each part, in rows
};

// Lays a step's builds end to end, each once per group, and cuts that line into equal shares. So workers
// finish together whether there is one huge node or a thousand small ones, and few share a histogram.
class BuildShare {
 public:
  SHARDBOOST_HD BuildShare(const Wave& wave, std::uint32_t share, std::uint32_t shares, PieceRules rules)
      : rules_(rules), groups_(rules.windows != 0 ? rules.windows : wave.table.dense.groups()) {
    const std::uint32_t builds = wave.loads_before[wave.trees].builds;
    const std::int64_t line = cost_before(wave, builds) * groups_;
    length_ = divide_up<std::int64_t>(line, shares);
    at_ = share * length_;
    stop_ = lesser(at_ + length_, line);
    if (at_ >= stop_) return;
    next_build_ =
        count_leading(builds - 1, [&](std::uint32_t i) { return cost_before(wave, i + 1) * groups_ <= at_; });
  }

  // False once there are no more.
  SHARDBOOST_HD bool take(const Wave& wave, BuildPiece& piece) {
    while (at_ < stop_) {
      if (at_ >= part_start_ + cost_) next_part(wave);
      const std::int64_t until = lesser(stop_, part_start_ + cost_);
      const WorkItem item = wave.locate_build(next_build_ - 1);
      const TreeScratch& tree = wave.tasks[item.tree].scratch;
      const NodeIndex node = tree.builds[item.index].node;
      const Segment segment = tree.segments[node];
      const RowIndex first = rows_before(wave, at_, segment.size);
      const RowIndex end = rows_before(wave, at_ = until, segment.size);
      if (first == end) continue;
      piece = {.rows = node == 0 ? nullptr : tree.listed_rows,
               .pairs = node == 0 ? tree.pairs : tree.listed_pairs,
               .first = segment.begin(node) + first,
               .end = segment.begin(node) + end,
               .group = group_,
               .histogram = wave.part(wave.built, next_build_ - 1, rules_.windows != 0 ? 0 : group_),
               .whole = end - first == segment.size,
               .build = next_build_ - 1,
               .node_rows = segment.size};
      return true;
    }
    return false;
  }

  // The share in which the latest piece's part starts. No two divided parts have the same.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t first_share() const {
    return static_cast<std::uint32_t>(part_start_ / length_);
  }

 private:
  [[nodiscard]] SHARDBOOST_HD std::int64_t cost_before(const Wave& wave, std::uint32_t build) const {
    const std::int64_t added = build * rules_.added_cost;
    if (build == wave.loads_before[wave.trees].builds) return wave.loads_before[wave.trees].cost + added;
    const WorkItem item = wave.locate_build(build);
    return wave.loads_before[item.tree].cost + wave.tasks[item.tree].scratch.builds[item.index].cost_before +
           added;
  }

  SHARDBOOST_HD void next_part(const Wave& wave) {
    part_start_ += cost_;
    if (cost_ != 0 && ++group_ < groups_) return;
    const std::int64_t start = cost_before(wave, next_build_);
    cost_ = cost_before(wave, ++next_build_) - start;
    group_ = static_cast<std::uint32_t>((at_ - start * groups_) / cost_);
    part_start_ = start * groups_ + group_ * cost_;
  }

  // Costs count all ranks' rows, so a place on the line stands for a fraction of this rank's.
  [[nodiscard]] SHARDBOOST_HD RowIndex rows_before(const Wave& wave, std::int64_t place,
                                                   RowIndex rows) const {
    const std::int64_t overhead = wave.limits.build_overhead + rules_.added_cost;
    const auto passed = clamped<std::int64_t>(place - part_start_ - overhead / 2, 0, cost_ - overhead);
    return static_cast<RowIndex>(static_cast<double>(passed) / static_cast<double>(cost_ - overhead) * rows);
  }

  PieceRules rules_;
  std::uint32_t groups_;
  std::uint32_t next_build_ = 0;
  std::uint32_t group_ = 0;
  std::int64_t length_ = 0;
  std::int64_t at_ = 0;
  std::int64_t stop_ = 0;
  std::int64_t part_start_ = 0;
  std::int64_t cost_ = 0;  // of each part of the latest build
};

template <class Work>
SHARDBOOST_HD void for_each_piece(const Wave& wave, std::uint32_t share, std::uint32_t shares, Work work,
                                  PieceRules rules = {}) {
  BuildShare pieces(wave, share, shares, rules);
  for (BuildPiece piece; pieces.take(wave, piece);) work(piece);
}

}  // namespace shardboost
