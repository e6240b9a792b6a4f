#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "core/tree/gradients.hpp"
#include "cpu/vectorized.hpp"

namespace shardboost::cpu {

// Sets `out` to the derivatives of the rows from `first`.
void find_derivatives(const BinnedTable& table, const TreeTask& task, RowIndex first,
                      std::span<Derivatives> out);

// Calls work(row, derivatives) for each row.
template <class Work>
void for_derivatives(const BinnedTable& table, const TreeTask& task, RowIndex begin, RowIndex end,
                     Work work) {
  constexpr RowIndex kBlockRows = 512;
  std::array<Derivatives, kBlockRows> block;
  for (RowIndex count = 0; begin < end; begin += count) {
    count = std::min(end - begin, kBlockRows);
    find_derivatives(table, task, begin, std::span(block).first(count));
    vectorized([&] {
      const Work own = work;  // what it holds by value can then stay in registers
      for (RowIndex i = 0, first = begin, rows = count; i < rows; ++i) own(first + i, block[i]);
    });
  }
}

}  // namespace shardboost::cpu
