#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/data/dataset.hpp"

namespace shardboost {

// The rows of a table, grouped by the level of one category or by the levels of two. Cell 0 has the rows with
// a missing value, and those of a pair that no training row has.
struct Cells {
  std::vector<std::uint32_t> features;
  std::size_t count = 1;
  std::vector<std::uint32_t> of_row{};  // for this rank's training rows, and then its validation rows
  std::vector<std::uint32_t> keys{};    // of a pair, as MeanTable::keys, from cell 1
};

// Each is collective.
std::vector<Cells> read_cells(const Dataset& data, std::span<const std::uint32_t> categories);
Cells pair_cells(const Dataset& data, const Cells& first, const Cells& second);

// Quicker to make, and of bounded size, since pairs may share a cell. It has no keys.
Cells hashed_pair_cells(const Cells& first, const Cells& second);

}  // namespace shardboost
