#include "core/means/cells.hpp"

#include <algorithm>

#include "core/model/mean_test.hpp"
#include "core/util/parallel.hpp"
#include "core/util/random.hpp"

namespace shardboost {
namespace {

void sort_distinct(std::vector<std::uint32_t>& keys) {
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
}

}  // namespace

std::vector<Cells> read_cells(const Dataset& data, std::span<const std::uint32_t> categories) {
  std::vector<Cells> all;
  for (const std::uint32_t feature : categories) {
    all.push_back({{feature},
                   data.schema().types[feature].codes() + 1,
                   std::vector<std::uint32_t>(data.training().size() + data.validation().size())});
  }
  fail_together(data.ranks(), [&] {
    std::size_t earlier = 0;
    for (const LabeledRows* part : {&data.training(), &data.validation()}) {
      scan_on_host(part->features, part->source, [&](std::size_t first, const MatrixView& run) {
        parallel_ranges(run.rows, kRowsPerChunk, default_threads(),
                        [&](std::size_t begin, std::size_t end, int) {
                          for (std::size_t row = begin; row < end; ++row) {
                            for (Cells& cells : all)
                              cells.of_row[earlier + first + row] =
                                  cell_of_code(run.at(row, cells.features[0]), cells.count - 1);
                          }
                        });
      });
      earlier += part->size();
    }
  });
  return all;
}

Cells pair_cells(const Dataset& data, const Cells& first, const Cells& second) {
  const auto is_whole = [&](std::size_t row) { return first.of_row[row] != 0 && second.of_row[row] != 0; };
  const auto key_of = [&](std::size_t row) { return key_of_pair(first.of_row[row], second.of_row[row]); };
  Cells cells{{first.features[0], second.features[0]}};
  for (std::size_t row = 0; row < data.training().size(); ++row) {
    if (is_whole(row)) cells.keys.push_back(key_of(row));
  }
  sort_distinct(cells.keys);
  cells.keys = concatenate_over_ranks<std::uint32_t>(data.ranks(), cells.keys);
  sort_distinct(cells.keys);
  cells.count = cells.keys.size() + 1;
  cells.of_row.resize(first.of_row.size());
  for (std::size_t row = 0; row < cells.of_row.size(); ++row) {
    if (!is_whole(row)) continue;
    const auto found = std::ranges::lower_bound(cells.keys, key_of(row));
    if (found != cells.keys.end() && *found == key_of(row))
      cells.of_row[row] = found - cells.keys.begin() + 1;
  }
  return cells;
}

Cells hashed_pair_cells(const Cells& first, const Cells& second) {
  constexpr std::size_t kMostCells = 1 << 16;
  const std::size_t possible = first.count * second.count;
  Cells cells{{first.features[0], second.features[0]}, std::min(possible, kMostCells), first.of_row};
  for (std::size_t row = 0; row < cells.of_row.size(); ++row) {
    const std::size_t cell = first.of_row[row] * second.count + second.of_row[row];
    cells.of_row[row] = possible <= kMostCells ? cell : mix(cell) % kMostCells;
  }
  return cells;
}

}  // namespace shardboost
