#include <array>

#include "core/gradients.hpp"
#include "core/team.hpp"
#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {

void CpuBackend::normalize(double* normalizers, const double* margins, RowIndex rows, std::uint32_t outputs) {
  for_ranges(rows, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row)
      normalizers[row] = log_sum_exp({margins + row, rows, outputs});
  });
}

void CpuBackend::take_census(const Wave& wave) {
  for_ranges_of_each(wave.trees, wave.table.training_rows,
                     [&](std::uint32_t tree, RowIndex begin, RowIndex end) {
                       const BinnedTable table = wave.table;
                       const TreeTask task = wave.tasks[tree];
                       std::array<std::uint32_t, kCensusWords> counts{};
                       for (RowIndex row = begin; row < end; ++row) {
                         count_in_census(table, task, row, [&](std::uint32_t word) { ++counts[word]; });
                       }
                       const std::lock_guard lock(merge_mutex_);
                       for (std::size_t i = 0; i < kCensusWords; ++i)
                         wave.census[std::size_t{tree} * kCensusWords + i] += counts[i];
                     });
}

void CpuBackend::start_rows(const Wave& wave) {
  for (std::uint32_t tree = 0; tree < wave.trees; ++tree) choose_scales(SerialTeam{}, wave, tree);
  for_ranges_of_each(wave.trees, wave.table.rows, [&](std::uint32_t tree, RowIndex begin, RowIndex end) {
    const BinnedTable table = wave.table;
    const TreeTask task = wave.tasks[tree];
    const TreeState state = *task.scratch.state;
    Sums sums;
    for (RowIndex row = begin; row < end; ++row) sums += start_row(table, task, state, row);
    const std::lock_guard lock(merge_mutex_);
    wave.root_sums[tree] += sums;
  });
}

}  // namespace shardboost::cpu
