#include <algorithm>
#include <utility>

#include "core/tree/level_search.hpp"
#include "core/tree/team.hpp"
#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {
namespace {

void add_level_rows(const Wave& wave, const BuildPiece& piece, std::int64_t* histogram) {
  constexpr RowIndex kRowsAhead = 16;
  const LevelTable table = wave.table.levels;
  const std::uint32_t planes = wave.planes;
  const auto levels_at = [&](RowIndex i) { return &table.bin(piece.rows != nullptr ? piece.rows[i] : i, 0); };
  for (RowIndex i = piece.first; i < piece.end; ++i) {
    __builtin_prefetch(levels_at(std::min(i + kRowsAhead, piece.end - 1)));
    if (!piece.pairs[i].in_bag()) continue;
    const Sums sums = sums_of(piece.pairs[i]);
    const std::uint16_t* levels = levels_at(i);
    for (std::uint32_t column = 0; column < table.count; ++column) {
      std::int64_t* cell = histogram + std::size_t{table.columns[column].first_bin + levels[column]} * planes;
      write_cell(cell, planes, read_cell(cell, planes, 1) + sums, 1);
    }
  }
}

}  // namespace

void CpuBackend::build_levels(const Wave& wave, const Load& /*load*/) {
  const std::size_t words = std::size_t{wave.table.levels.cells} * wave.planes;
  parallel_for(threads_, threads_, [&](std::size_t share, int worker) {
    const auto add = [&](const BuildPiece& piece) {
      std::int64_t* const histogram = wave.part(piece.histogram, wave.table.levels);
      if (piece.whole) return add_level_rows(wave, piece, histogram);
      std::vector<std::int64_t>& own = scratch_[worker].histogram;
      own.resize(std::max(own.size(), words));
      add_level_rows(wave, piece, own.data());
      const std::lock_guard lock(mutex_for(histogram));
      for (std::size_t word = 0; word < words; ++word) histogram[word] += std::exchange(own[word], 0);
    };
    for_each_piece(wave, share, threads_, add, {.windows = 1});
  });
}

void CpuBackend::search_levels(const Wave& wave, const Load& load) {
  parallel_for(std::size_t{load.builds} * wave.table.levels.count, threads_, [&](std::size_t index, int) {
    const LevelHistograms item(wave, index);
    for (std::size_t word = 0; word < item.words; ++word) item.keep_and_subtract(word);
    const SerialTeam team;
    LevelScratch scratch;
    for (const bool of_sibling : {false, true}) LevelSearch(team, wave, item, of_sibling, scratch).propose();
    std::fill_n(item.built, item.words, 0);
  });
}

}  // namespace shardboost::cpu
