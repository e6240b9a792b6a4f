#include <algorithm>
#include <array>
#include <utility>

#include "core/tree/gradients.hpp"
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
  // The compiler can vectorize once the loop's choices are constants.
  objectives::List::visit(static_cast<std::uint32_t>(task.loss.objective), [&]<class Descriptor>(Descriptor) {
    vectorized([=, &table, &task] {
      const BinnedTable own_table = table;
      TreeTask known = task;
      known.loss.objective = Descriptor::kSpec.choice.value;
      if (!is_softmax(known.loss.objective)) known.normalizers = nullptr;
      if (!is_survival(known.loss.objective)) known.loss.has_bounds = false;
      for (std::size_t i = 0; i < out.size(); ++i)
        out[i] = unweighted_derivatives(own_table, known, first + i);
    });
  });
  if (table.weights == nullptr && task.class_weights == nullptr) return;
  vectorized([=, &table, &task] {
    const BinnedTable own_table = table;
    const TreeTask own_task = task;
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = weighted(own_table, own_task, first + i, out[i]);
  });
}

// As log_sum_exp() for each row, with the rows in the inner loops.
void CpuBackend::normalize(double* normalizers, const double* margins, RowIndex rows, std::uint32_t outputs) {
  constexpr std::size_t kBlockRows = 512;
  parallel_ranges(rows, kBlockRows, threads_, [&](std::size_t begin, std::size_t end, int) {
    vectorized([=, count = end - begin] {
      std::array<double, kBlockRows> largest;
      std::array<double, kBlockRows> sums{};
      std::copy_n(margins + begin, count, largest.begin());
      for (std::size_t output = 1; output < outputs; ++output) {
        for (std::size_t i = 0; i < count; ++i)
          largest[i] = greater(largest[i], margins[output * rows + begin + i]);
      }
      for (std::size_t output = 0; output < outputs; ++output) {
        for (std::size_t i = 0; i < count; ++i)
          sums[i] += portable_exp(margins[output * rows + begin + i] - largest[i]);
      }
      for (std::size_t i = 0; i < count; ++i) normalizers[begin + i] = largest[i] + portable_log(sums[i]);
    });
  });
}

void CpuBackend::pass_over_rows(const Wave& wave, RowPass pass) {
  const BinnedTable table = wave.table;
  for_ranges_of_each(wave.trees, table.training_rows, [&](std::uint32_t tree, RowIndex begin, RowIndex end) {
    TreeTask task = wave.tasks[tree];
    if (pass == RowPass::start && task.stored != nullptr && is_pointwise(task.loss.objective)) {
      const std::span out(std::exchange(task.stored, nullptr) + begin, end - begin);
      return find_derivatives(table, task, begin, out);
    }
    for (RowIndex row = begin; row < end; ++row) run_pass(pass, table, task, row);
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
  for (std::uint32_t tree = 0; tree < wave.trees; ++tree)
    choose_scales(SerialTeam{}, wave, tree, wave.exponents_of(tree));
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
