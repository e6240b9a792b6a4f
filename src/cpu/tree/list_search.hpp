#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>

#include "core/tree/level_splits.hpp"
#include "cpu/tree/bin_list.hpp"
#include "cpu/vectorized.hpp"

// The best split of one node on one feature, from its BinList.
namespace shardboost::cpu {

// A scan gives each threshold the bits of its ChildScore, which sort as the score does, with its place in the
// lowest. So the largest of them also says where it is.
inline constexpr std::int64_t kPlaceMask = (1 << 17) - 1;

template <class Format, bool kMissing>
std::int64_t score_thresholds(const Format format, const BinList<typename Format::Cell> list,
                              const Sums total, const Regularization limits,
                              std::int64_t* __restrict scores) {
  using Exact = typename Format::Exact;
  const Sums missing = format.sums_at(list.cells, 0);
  const auto score_of = [&](Exact gradient, Exact hessian, Exact rows) {
    const auto left_hessian = static_cast<double>(hessian);
    const auto right_hessian = static_cast<double>(Format::exact(total.hessian) - hessian);
    const ChildScore score =
        child_score(limits, static_cast<double>(gradient), left_hessian,
                    static_cast<double>(Format::exact(total.gradient) - gradient), right_hessian);
    const bool enough_rows = lesser(rows, Format::exact(total.rows) - rows) >= Format::exact(limits.min_rows);
    const bool enough_hessian = lesser(left_hessian, right_hessian) >= limits.min_hessian;
    const double quotient = score.numerator / score.denominator;
    return (enough_rows & enough_hessian & (score.denominator > 0)) ? quotient : 0;
  };
  std::int64_t highest = 0;
  const std::size_t count = divide_up<std::size_t>(list.length - 1, kScanWidth) * kScanWidth;
  for (std::size_t i = 0; i < count; ++i) {
    const Sums left = format.sums_at(list.cells + 1, i);
    const Exact gradient = Format::exact(left.gradient);
    const Exact hessian = Format::exact(left.hessian);
    const Exact rows = Format::exact(left.rows);
    auto bits = bits_as<std::int64_t>(score_of(gradient, hessian, rows));
    if constexpr (kMissing) {
      bits = greater(bits, bits_as<std::int64_t>(score_of(gradient - Format::exact(missing.gradient),
                                                          hessian - Format::exact(missing.hessian),
                                                          rows - Format::exact(missing.rows))));
    }
    scores[i] = (bits & ~kPlaceMask) | static_cast<std::int64_t>(i);
    highest = greater(highest, scores[i]);
  }
  return highest;
}

// Scores all thresholds without a branch, and shows `search` those that could win: as a rule, one at most.
template <class Format>
void search_thresholds(const Format& format, const BinList<typename Format::Cell>& list,
                       std::uint32_t feature, const Sums& total, const TreeTask& task, SplitSearch& search,
                       std::int64_t* scores) {
  const Regularization& limits = task.scratch.state->limits;
  const Sums missing = format.sums_at(list.cells, 0);
  const std::size_t count = list.length - 1;
  const auto bar = [&] { return bits_as<std::int64_t>(search.bar()) & ~kPlaceMask; };
  const auto consider = [&](std::size_t place) {
    const std::uint32_t bin =
        task.threshold_bin(list.bins[place + 1], place + 1 < count ? list.bins[place + 2] : kNoBin);
    search.consider(feature, bin, format.sums_at(list.cells, place + 1) - missing, missing);
    scores[place] = -1;
  };
  std::int64_t highest = 0;
  vectorized([&] {
    highest = missing.rows != 0 ? score_thresholds<Format, true>(format, list, total, limits, scores)
                                : score_thresholds<Format, false>(format, list, total, limits, scores);
  });
  if (highest < bar()) return;
  consider(std::min<std::size_t>(highest & kPlaceMask, count - 1));
  vectorized([&] {
    highest =
        std::reduce(scores, scores + count, std::int64_t{-1}, [](auto a, auto b) { return greater(a, b); });
  });
  if (highest < bar()) return;
  for (std::size_t place = 0; place < count; ++place) {
    if (scores[place] >= bar()) consider(place);
  }
}

template <class Format>
void search_one_threshold(const Format& format, const BinList<typename Format::Cell>& list,
                          std::uint32_t feature, std::uint32_t bin, SplitSearch& search) {
  const std::size_t last = std::upper_bound(list.bins, list.bins + list.length, bin) - list.bins - 1;
  const Sums missing = format.sums_at(list.cells, 0);
  search.consider(feature, bin, format.sums_at(list.cells, last) - missing, missing);
}

// Puts the few levels at one end of a node's order in that order, without sorting the rest.
class EndOfOrder {
 public:
  static constexpr std::size_t kWidth = 16;

  // Sets the first `wanted` of `places` to those of the lowest keys, after each is flipped by `flip`. `spare`
  // has room for a place for each key.
  static void find(std::span<const std::uint32_t> keys, std::uint32_t flip, std::size_t wanted,
                   std::uint16_t* places, std::uint32_t* spare) {
    const std::uint32_t bound = bound_of(keys, flip, wanted);
    std::size_t count = 0;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      spare[count] = i;
      count += (keys[i] ^ flip) <= bound;
    }
    if (count > kMostCounted) {
      std::partial_sort(spare, spare + wanted, spare + count, [&](std::uint32_t a, std::uint32_t b) {
        return std::pair(keys[a] ^ flip, a) < std::pair(keys[b] ^ flip, b);
      });
      std::copy_n(spare, wanted, places);
      return;
    }
    Few few;
    for (std::size_t i = 0; i < count; ++i) few[i] = keys[spare[i]] ^ flip;
    std::fill_n(few.begin() + count, kWidth, ~0U);
    std::array<std::uint8_t, kMostCounted> ties{};
    std::array<std::uint16_t, kMostCounted> sorted;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t lower = count_lower(few, count, few[i]);
      sorted[lower + ties[lower]++] = spare[i];
    }
    std::copy_n(sorted.begin(), wanted, places);
  }

 private:
  // Up to this many keys are sorted by counting the lower ones of each, which takes no branch.
  static constexpr std::size_t kMostCounted = 192;
  using Few = std::array<std::uint32_t, kMostCounted + kWidth>;

  static std::uint32_t count_lower(const Few& keys, std::size_t count, std::uint32_t key) {
    std::uint32_t lower = 0;
    for (std::size_t i = 0; i < divide_up(count, kWidth) * kWidth; ++i) lower += keys[i] < key ? 1 : 0;
    return lower;
  }

  // At least `wanted` keys are no higher than this, and as a rule not half as many again. The keys are dealt
  // into twice that many hands, and it is the lowest key of the middle hand.
  static std::uint32_t bound_of(std::span<const std::uint32_t> keys, std::uint32_t flip, std::size_t wanted) {
    const std::size_t hands = divide_up(2 * wanted, kWidth) * kWidth;
    if (hands > kMostCounted || 2 * keys.size() < 3 * hands) return ~0U;
    Few lowest;
    for (std::size_t i = 0; i < hands; ++i) lowest[i] = keys[i] ^ flip;
    for (std::size_t first = hands; first + hands <= keys.size(); first += hands) {
      for (std::size_t i = 0; i < hands; ++i) lowest[i] = lesser(lowest[i], keys[first + i] ^ flip);
    }
    const std::span<const std::uint32_t> rest = keys.last(keys.size() % hands);
    for (std::size_t i = 0; i < rest.size(); ++i) lowest[i] = lesser(lowest[i], rest[i] ^ flip);
    std::uint32_t bound = 0;
    for (std::size_t i = 0; i < hands; ++i)
      bound = greater(bound, lowest[i] & -std::uint32_t{count_lower(lowest, hands, lowest[i]) < wanted});
    return bound;
  }
};

// Returns the best split, and sets `listed` to the bins that it lists, in no order. `keys` has room for twice
// the list.
template <class Format>
Split search_levels(const Format& format, const BinList<typename Format::Cell>& list,
                    const LevelSplits& splits, bool one_hot, std::uint32_t* keys, std::uint16_t* listed) {
  const auto level_at = [&](std::uint32_t place) {
    return Level{list.bins[place], format.sums_at(list.cells, place)};
  };
  if (one_hot) {
    const LevelRun run = splits.best_lone_level(list.length, level_at);
    listed[0] = list.bins[run.first];
    return run.split;
  }
  const LevelOrder order(splits.rules, splits.state);
  const std::uint32_t first = order.has(level_at(0).sums) ? 0 : 1;
  const std::uint32_t count = list.length - first;
  std::array<std::array<std::uint16_t, kMostListedLevels>, 2> ends;
  vectorized([&, format, order, count, keys, cells = list.cells + first] {
    for (std::size_t i = 0; i < count; ++i) {
      const Sums sums = format.sums_at(cells, i);
      keys[i] = order.key(static_cast<float>(Format::exact(sums.gradient)),
                          static_cast<float>(Format::exact(sums.hessian)));
    }
    for (std::uint32_t end = 0; end < 2; ++end)
      EndOfOrder::find({keys, count}, end == 0 ? 0 : ~0U, splits.longest_run(count), ends[end].data(),
                       keys + count);
  });
  const LevelRun run = splits.best_run(
      count, [&](std::uint32_t end, std::uint32_t place) { return level_at(first + ends[end][place]); });
  for (std::uint32_t i = 0; i < run.length; ++i) {
    const std::uint16_t bin = list.bins[first + ends[run.end][i]];
    if (bin != kMissingBin) *listed++ = bin;
  }
  return run.split;
}

}  // namespace shardboost::cpu
