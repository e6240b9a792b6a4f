#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "core/data/binned_table.hpp"

// A tile is a thread's dense histogram of up to 32 features, its lanes.
namespace shardboost::cpu {

// One-byte lanes lie this many cells apart, so that the code holds their places as constants. The odd cache
// line keeps their low bins from competing for a few sets of the cache.
inline constexpr std::uint32_t kByteLaneCells = 256 + 8;

template <class Bin, class Cell>
struct Lanes {
  const Bin* bins = nullptr;  // the first lane's, in row 0
  std::size_t stride = 0;     // from row to row
  std::size_t count = 0;
  std::array<std::size_t, kGroupWidth> offsets;  // from `bins`, ascending
  std::array<Cell*, kGroupWidth> cells;
  std::size_t lines = 0;
  std::array<std::size_t, kGroupWidth> line_offsets;  // one in each cache line that is worth prefetching
};

// This loop is bound by its instructions, so whatever can be is a constant: the number of lanes beyond a
// multiple of four, and whether they are adjacent.
template <class Format, class Bin, std::size_t kOddLanes, bool kAdjacent>
[[gnu::noinline]] void add_rows_as(const Lanes<Bin, typename Format::Cell>& lanes,
                                   const typename Format::Term* terms, std::span<const RowIndex> rows) {
  constexpr std::size_t kRowsAhead = 16;
  const Bin* const bins = lanes.bins;
  const std::size_t stride = lanes.stride;
  const std::size_t count = lanes.count;
  const std::size_t lines = lanes.lines;
  typename Format::Cell* const first_lane = lanes.cells[0];
  const auto prefetch = [&](std::size_t row) __attribute__((always_inline)) {
    if (kAdjacent) __builtin_prefetch(bins + row * stride);
    for (std::size_t line = 0; !kAdjacent && line < lines; ++line)
      __builtin_prefetch(bins + row * stride + lanes.line_offsets[line]);
    __builtin_prefetch(terms + row);
  };
  for (const RowIndex row : rows.first(std::min(kRowsAhead, rows.size()))) prefetch(row);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + kRowsAhead < rows.size()) prefetch(rows[i + kRowsAhead]);
    const typename Format::Cell cell = Format::cell_of(terms[rows[i]]);
    const Bin* const own = bins + rows[i] * stride;
#pragma GCC unroll 32
    for (std::size_t lane = 0; lane < kGroupWidth; ++lane) {
      if (lane % 4 == kOddLanes && lane == count) break;
      const std::size_t bin = own[kAdjacent ? lane : lanes.offsets[lane]];
      (sizeof(Bin) == 1 ? first_lane + lane * kByteLaneCells : lanes.cells[lane])[bin] += cell;
    }
  }
}

template <class Format, class Bin>
void add_rows(const Lanes<Bin, typename Format::Cell>& lanes, const typename Format::Term* terms,
              std::span<const RowIndex> rows) {
  static constexpr auto kLoops = []<std::size_t... kCase>(std::index_sequence<kCase...>) {
    return std::array{&add_rows_as<Format, Bin, kCase / 2, kCase % 2 == 1>...};
  }
  (std::make_index_sequence<8>());
  if (lanes.count == 0) return;
  const bool adjacent = lanes.offsets[lanes.count - 1] == lanes.count - 1;
  kLoops[lanes.count % 4 * 2 + (adjacent ? 1 : 0)](lanes, terms, rows);
}

}  // namespace shardboost::cpu
