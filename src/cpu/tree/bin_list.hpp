#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "core/data/binned_table.hpp"
#include "cpu/tree/cell_format.hpp"

// A node's histogram lists, for each feature, only the bins that matter to it. So a search costs what the
// node has, whether that is 255 bins, three rows, or forty of 5,000 levels. Rows are added up in a dense
// tile, which is then emptied into the list by visiting the bins of the parent's.
namespace shardboost::cpu {

// Ascending bins, of which the first is the missing one even if it is empty. A numeric feature lists the
// occupied bins, with running sums. A categorical one lists the levels that a split could take, with their
// own sums.
template <class Cell>
struct BinList {
  std::uint16_t* bins = nullptr;
  Cell* cells = nullptr;
  std::uint32_t room =
      0;  // for entries. The next feature's list follows, and is prefetched while this is made.
  std::uint32_t length = 0;  // 0 if neither the node nor any below it can be split on the feature
};

// Lists are scanned in multiples of this.
inline constexpr std::uint32_t kScanWidth = 8;

constexpr std::uint32_t list_room(std::uint32_t bins, std::size_t rows) {
  const auto longest = static_cast<std::uint32_t>(std::min<std::size_t>(bins, rows + 1));
  return divide_up(longest, kScanWidth) * kScanWidth + kScanWidth;
}

// Empties the cells of `tile` that `bins` name into a numeric feature's list. With kSibling, `bins` and
// `parent` are the parent's list, and what remains of it becomes `sibling`, which may lie in the same place.
template <class Format, bool kSibling, class Cell = typename Format::Cell>
[[gnu::noinline]] void list_values(Cell* tile, std::span<const std::uint16_t> bins, const Cell* parent,
                                   BinList<Cell>& own, BinList<Cell>& sibling) {
  // Each entry is written, and then kept or not, without a branch.
  const BinList<Cell> near = own;
  const BinList<Cell> far = sibling;
  Cell sum = near.cells[0] = std::exchange(tile[kMissingBin], Cell{});
  near.bins[0] = kMissingBin;
  std::uint64_t far_stamp = 0;
  if constexpr (kSibling) {
    far_stamp = Format::stamp(far.cells[0] = parent[0] - sum);
    far.bins[0] = kMissingBin;
  }
  std::size_t near_length = 1;
  std::size_t far_length = 1;
  for (std::size_t i = 1; i < bins.size(); ++i) {
    const std::uint16_t bin = bins[i];
    __builtin_prefetch(near.cells + near.room + near_length, 1);
    const Cell cell = std::exchange(tile[bin], Cell{});
    near.bins[near_length] = bin;
    near.cells[near_length] = sum += cell;
    near_length += Format::stamp(cell) != 0;
    if constexpr (kSibling) {
      __builtin_prefetch(parent + far.room + i);
      __builtin_prefetch(&bins[i] + far.room);
      const Cell rest = parent[i] - sum;
      far.bins[far_length] = bin;
      far.cells[far_length] = rest;
      far_length += std::exchange(far_stamp, Format::stamp(rest)) != Format::stamp(rest);
    }
  }
  const auto close = [](BinList<Cell>& list, std::size_t length) {
    std::fill_n(list.cells + length, kScanWidth - 1, list.cells[length - 1]);
    const bool splittable = length > (Format::stamp(list.cells[0]) != 0 ? 1 : 2);
    list.length = splittable ? length : 0;
  };
  close(own, near_length);
  if constexpr (kSibling) close(sibling, far_length);
}

// Likewise for a categorical feature, whose lists have the levels for which is_listed(sums).
template <class Format, bool kSibling, class IsListed, class Cell = typename Format::Cell>
[[gnu::noinline]] void list_levels(Format format, Cell* tile, std::span<const std::uint16_t> bins,
                                   const Cell* parent, IsListed is_listed, BinList<Cell>& own,
                                   BinList<Cell>& sibling) {
  const BinList<Cell> near = own;
  const BinList<Cell> far = sibling;
  std::size_t near_length = 0;
  std::size_t far_length = 0;
  for (std::size_t i = 0; i < bins.size(); ++i) {
    const std::uint16_t bin = bins[i];
    const Cell cell = std::exchange(tile[bin], Cell{});
    near.bins[near_length] = bin;
    near.cells[near_length] = cell;
    near_length += (i == 0) | is_listed(format.sums_at(&cell, 0));
    if constexpr (kSibling) {
      const Cell rest = parent[i] - cell;
      far.bins[far_length] = bin;
      far.cells[far_length] = rest;
      far_length += (i == 0) | is_listed(format.sums_at(&rest, 0));
    }
  }
  const auto close = [&](BinList<Cell>& list, std::size_t length) {
    list.length = length > 1 || is_listed(format.sums_at(list.cells, 0)) ? length : 0;
  };
  close(own, near_length);
  if constexpr (kSibling) close(sibling, far_length);
}

}  // namespace shardboost::cpu
