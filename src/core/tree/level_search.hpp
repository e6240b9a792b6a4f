#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/tree/level_splits.hpp"
#include "core/tree/node_search.hpp"

// The search of a categorical feature in a wave's histograms.
namespace shardboost {

// One categorical feature's part of a built histogram, and the one or two nodes that it serves.
struct LevelHistograms {
  const TreeTask* task;
  std::uint32_t column;
  LevelColumn levels;
  std::size_t words;
  std::int64_t* built;
  std::int64_t* kept;                 // null if the built one is not
  std::int64_t* remainder = nullptr;  // the parent's, which becomes the sibling's, if there is one
  SearchedNode own;
  SearchedNode sibling;

  // `item` counts the step's builds times the categorical features.
  SHARDBOOST_HD LevelHistograms(const Wave& wave, std::size_t item)
      : column(item % wave.table.levels.count),
        levels(wave.table.levels.columns[column]),
        words(std::size_t{levels.bins} * wave.planes) {
    const auto index = static_cast<std::uint32_t>(item / wave.table.levels.count);
    const WorkItem work = wave.locate_build(index);
    const std::size_t start = (wave.table.levels.cells_before + levels.first_bin) * wave.planes;
    task = wave.tasks + work.tree;
    built = wave.part(wave.built, index, 0) + start;
    const Build build = task->scratch.builds[work.index];
    own = SearchedNode(wave, *task, build.node, 0);
    kept = own.kept != nullptr ? own.kept + start : nullptr;
    if (build.sibling == 0) return;
    sibling = SearchedNode(wave, *task, build.sibling, 0);
    remainder = wave.part(task->scratch.slots, sibling.node->slot, 0) + start;
  }

  // Must come before either node's search.
  SHARDBOOST_HD void keep_and_subtract(std::size_t word) const {
    if (kept != nullptr) kept[word] = built[word];
    if (remainder != nullptr) remainder[word] -= built[word];
  }
};

// The few levels at one end of a node's order. They are found by radix selection, so the rest are never
// sorted.
struct LevelEnd {
  static constexpr int kKeyBits = 48;
  static constexpr int kDigitBits = 8;
  static constexpr std::uint32_t kDigitValues = 1 << kDigitBits;
  static constexpr std::uint32_t kSpare = 32;  // sorting this many more is cheaper than another digit

  std::array<std::uint64_t, kMostListedLevels + kSpare> keys;
  std::array<std::uint16_t, kMostListedLevels + kSpare> bins;  // in order
  std::array<std::uint32_t, kDigitValues> counts;
  std::uint64_t prefix;  // keys that begin with no more than this are taken
  int shift;
  std::uint32_t below;    // keys that begin with less
  std::uint32_t at_most;  // keys that are taken
  std::uint32_t collected;
};

// What a team shares during a search. It needs no initial values.
struct LevelScratch {
  std::array<LevelEnd, 2> ends;
  std::uint32_t present;  // levels in the order
  std::uint32_t best_end;
  std::uint32_t best_length;
};

// Finds the ends of a node's order together with a team, and proposes the best of its LevelSplits.
template <class Team>
class LevelSearch {
 public:
  SHARDBOOST_HD LevelSearch(const Team& team, const Wave& wave, const LevelHistograms& item, bool of_sibling,
                            LevelScratch& scratch)
      : team_(team),
        wave_(wave),
        task_(*item.task),
        column_(item.column),
        levels_(item.levels),
        node_(of_sibling ? item.sibling : item.own),
        histogram_(of_sibling ? item.remainder : item.built),
        order_(task_.levels, *task_.scratch.state),
        most_listed_(task_.levels.most_listed),
        scratch_(scratch) {}

  SHARDBOOST_HD void propose() const {
    if (!node_.splittable) return;
    Split& proposal = wave_.proposal(task_.scratch, node_.index, wave_.level_search(column_));
    if (!node_.may_use(task_, levels_.feature)) return team_.once([&] { proposal = {}; });
    if (LevelSplits::one_hot(task_.levels, levels_.bins)) {
      team_.once([&] { proposal = best_lone_level(); });
    } else {
      select_ends();
      sort_ends();
      team_.once([&] { proposal = best_run(); });
    }
    write_level_set();
  }

 private:
  [[nodiscard]] SHARDBOOST_HD Sums cell(std::uint32_t bin) const {
    return read_cell(histogram_ + std::size_t{bin} * wave_.planes, wave_.planes, 1);
  }

  // Calls work(end, key) for both ends of each level that is in the order. No two levels have the same key.
  template <class Work>
  SHARDBOOST_HD void for_each_key(Work work) const {
    team_.for_each(levels_.bins, [&](std::uint32_t bin) {
      const Sums sums = cell(bin);
      if (!order_.has(sums)) return;
      const std::uint32_t ordered =
          order_.key(static_cast<float>(sums.gradient), static_cast<float>(sums.hessian));
      work(scratch_.ends[0], std::uint64_t{ordered} << 16 | bin);
      work(scratch_.ends[1], std::uint64_t{~ordered} << 16 | bin);
    });
  }

  [[nodiscard]] SHARDBOOST_HD bool takes_too_many(const LevelEnd& end) const {
    return end.at_most > most_listed_ + LevelEnd::kSpare;
  }

  SHARDBOOST_HD void select_ends() const {
    team_.once([&] {
      scratch_.present = 0;
      for (LevelEnd& end : scratch_.ends) {
        end.prefix = end.below = end.collected = 0;
        end.shift = LevelEnd::kKeyBits;
        end.at_most = levels_.bins;
      }
    });
    while (takes_too_many(scratch_.ends[0]) || takes_too_many(scratch_.ends[1])) {
      team_.for_each(2 * LevelEnd::kDigitValues,
                     [&](std::uint32_t i) { scratch_.ends[i % 2].counts[i / 2] = 0; });
      for_each_key([&](LevelEnd& end, std::uint64_t key) {
        if (!takes_too_many(end) || key >> end.shift != end.prefix) return;
        Team::increment(end.counts[(key >> (end.shift - LevelEnd::kDigitBits)) % LevelEnd::kDigitValues]);
      });
      team_.for_each(2, [&](std::uint32_t i) { narrow(scratch_.ends[i]); });
    }
  }

  SHARDBOOST_HD void narrow(LevelEnd& end) const {
    if (!takes_too_many(end)) return;
    std::uint32_t digit = 0;
    std::uint32_t below = end.below;
    while (digit + 1 < LevelEnd::kDigitValues && below + end.counts[digit] < most_listed_)
      below += end.counts[digit++];
    end.below = below;
    end.at_most = below + end.counts[digit];
    end.prefix = end.prefix << LevelEnd::kDigitBits | digit;
    end.shift -= LevelEnd::kDigitBits;
  }

  SHARDBOOST_HD void sort_ends() const {
    for_each_key([&](LevelEnd& end, std::uint64_t key) {
      if (&end == scratch_.ends.data()) Team::increment(scratch_.present);
      if (key >> end.shift <= end.prefix) end.keys[Team::increment(end.collected)] = key;
    });
    for (LevelEnd& end : scratch_.ends) {
      const std::uint32_t count = end.collected;
      team_.for_each(count, [&](std::uint32_t i) {
        std::uint32_t place = 0;
        for (std::uint32_t j = 0; j < count; ++j) place += end.keys[j] < end.keys[i] ? 1 : 0;
        end.bins[place] = static_cast<std::uint16_t>(end.keys[i]);
      });
    }
  }

  [[nodiscard]] SHARDBOOST_HD LevelSplits splits() const {
    return {task_.levels,
            *task_.scratch.state,
            levels_.feature,
            node_.node->sums,
            node_.guard(task_),
            cell(kMissingBin).rows != 0,
            task_.draw(levels_.feature, node_.node->path)};
  }

  [[nodiscard]] SHARDBOOST_HD Split best_lone_level() const {
    const LevelRun run = splits().best_lone_level(levels_.bins, [&](std::uint32_t bin) {
      return Level{bin, cell(bin)};
    });
    scratch_.ends[0].bins[0] = run.first;
    return keep(run);
  }

  [[nodiscard]] SHARDBOOST_HD Split best_run() const {
    return keep(splits().best_run(scratch_.present, [&](std::uint32_t end, std::uint32_t place) {
      const std::uint32_t bin = scratch_.ends[end].bins[place];
      return Level{bin, cell(bin)};
    }));
  }

  [[nodiscard]] SHARDBOOST_HD Split keep(const LevelRun& run) const {
    scratch_.best_end = run.end;
    scratch_.best_length = run.length;
    return run.split;
  }

  SHARDBOOST_HD void write_level_set() const {
    const std::uint16_t* bins = scratch_.ends[scratch_.best_end].bins.data();
    const std::uint32_t length = scratch_.best_length;
    std::uint16_t* set = wave_.proposed_levels(task_.scratch, node_.index, wave_.level_search(column_));
    team_.for_each(length, [&](std::uint32_t i) {
      std::uint32_t place = 0;
      for (std::uint32_t j = 0; j < length; ++j) place += bins[j] != kMissingBin && bins[j] < bins[i] ? 1 : 0;
      if (bins[i] != kMissingBin) set[place] = bins[i];
    });
  }

  const Team& team_;
  const Wave& wave_;
  const TreeTask& task_;
  std::uint32_t column_;
  LevelColumn levels_;
  SearchedNode node_;
  const std::int64_t* histogram_;
  LevelOrder order_;
  std::uint32_t most_listed_;
  LevelScratch& scratch_;
};

}  // namespace shardboost
