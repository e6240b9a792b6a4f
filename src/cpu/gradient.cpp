#include "core/tree/row_passes.hpp"
#include "core/tree/team.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/derivatives.hpp"
#include "cpu/tally.hpp"

namespace shardboost::cpu {

void find_derivatives(const BinnedTable& table, const TreeTask& task, RowIndex first,
                      std::span<Derivatives> out) {
  if (task.stored != nullptr) {
    std::copy_n(task.stored + first, out.size(), out.begin());
    return;
  }
  const auto find_all = [&](const BinnedTable own_table, const TreeTask own_task) {
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = pointwise_derivatives(own_table, own_task, first + i);
  };
  const Objective objective = task.loss.objective;
  const bool common =
      objective == Objective::l2 || objective == Objective::binary || objective == Objective::multiclass;
  if (!common || table.weights != nullptr || task.class_weights != nullptr) return find_all(table, task);
  // The compiler can vectorize once the loop's choices are constants.
  vectorized([&] {
    BinnedTable unweighted = table;
    unweighted.weights = nullptr;
    TreeTask known = task;
    known.class_weights = nullptr;
    if (known.loss.objective == Objective::multiclass) return find_all(unweighted, known);
    known.normalizers = nullptr;
    if (known.loss.objective == Objective::l2) return find_all(unweighted, known);
    known.loss.objective = Objective::binary;
    find_all(unweighted, known);
  });
}

void CpuBackend::normalize(double* normalizers, const double* margins, RowIndex rows, std::uint32_t outputs) {
  for_ranges(rows, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row)
      normalizers[row] = log_sum_exp({margins + row, rows, outputs});
  });
}

void CpuBackend::pass_over_rows(const Wave& wave, RowPass pass) {
  for_ranges_of_each(wave.trees, wave.table.training_rows,
                     [&](std::uint32_t tree, RowIndex begin, RowIndex end) {
                       for (RowIndex row = begin; row < end; ++row)
                         run_pass(pass, wave.table, wave.tasks[tree], row);
                     });
}

void CpuBackend::count_exponents(const Wave& wave, ExponentKey key) {
  const BinnedTable table = wave.table;
  for_ranges_of_each(wave.trees, table.training_rows, [&](std::uint32_t tree, RowIndex begin, RowIndex end) {
    const TreeTask& task = wave.tasks[tree];
    Tally counts(wave.exponent_histogram + std::size_t{tree} * kExponentWords, kExponentWords,
                 2 * (end - begin));
    for_derivatives(table, task, begin, end, [=, &counts](RowIndex row, const Derivatives& exact) {
      for_each_exponent(
          key, table, task, row, [&] { return exact; }, [&](std::uint32_t word) { counts.add(word, 1); });
    });
  });
}

void CpuBackend::start_rows(const Wave& wave) {
  for (std::uint32_t tree = 0; tree < wave.trees; ++tree) choose_scales(SerialTeam{}, wave, tree);
  const BinnedTable table = wave.table;
  for_ranges_of_each(wave.trees, table.rows, [&](std::uint32_t tree, RowIndex begin, RowIndex end) {
    const TreeTask& task = wave.tasks[tree];
    const TreeState& state = *task.scratch.state;
    Sums sums;
    for_derivatives(table, task, begin, end, [=, &sums](RowIndex row, const Derivatives& exact) {
      sums += start_row(table, task, state, row, [&] { return exact; });
    });
    const std::lock_guard lock(mutex_for(wave.root_sums + tree));
    wave.root_sums[tree] += sums;
  });
}

}  // namespace shardboost::cpu
