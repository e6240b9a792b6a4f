#pragma once

#include <cstdint>

#include "core/objective/objective.hpp"
#include "core/tree/wave.hpp"
#include "core/util/random.hpp"

// What happens to each row before a tree grows.
namespace shardboost {

SHARDBOOST_HD std::uint32_t untrained_position(Role role, bool follow_held_out) {
  return role == Role::held_out && follow_held_out ? kOutOfBag : kNowhere;
}

SHARDBOOST_HD std::uint32_t starting_position(const BinnedTable& table, const TreeTask& task, RowIndex row) {
  const Role role = table.role(task.roles, row);
  if (role != Role::train) return untrained_position(role, task.follow_held_out);
  if (task.goss.is_on()) return task.stored[row].hessian < 0 ? kOutOfBag : 0;
  if (!task.sample_rows) return 0;
  const std::uint64_t bound =
      task.samples_by_class && task.labels[row] > 0 ? task.positive_sample_bound : task.row_sample_bound;
  return hash_of(task.row_sample_key, table.first_row + row) < bound ? 0 : kOutOfBag;
}

// See derivatives() for kStoredToo.
template <bool kStoredToo = true>
SHARDBOOST_HD Derivatives unweighted_derivatives(const BinnedTable& table, const TreeTask& task,
                                                 std::size_t row) {
  const double margin = task.fitted[row] - (task.normalizers != nullptr ? task.normalizers[row] : 0);
  const double upper = kStoredToo && task.loss.has_bounds ? task.labels[table.rows + row] : 0;
  return derivatives<kStoredToo>(task.loss, margin, task.labels[row], task.output, task.outputs, upper);
}

SHARDBOOST_HD Derivatives weighted(const BinnedTable& table, const TreeTask& task, std::size_t row,
                                   const Derivatives& unweighted) {
  double weight = table.weight(row);
  if (task.class_weights != nullptr)
    weight *= task.class_weights[static_cast<std::uint32_t>(task.labels[row])];
  return {unweighted.gradient * weight, unweighted.hessian * weight};
}

SHARDBOOST_HD Derivatives derivatives_at(const BinnedTable& table, const TreeTask& task, std::size_t row) {
  if (task.stored != nullptr) return task.stored[row];
  return weighted(table, task, row, unweighted_derivatives<false>(table, task, row));
}

// A row's part in a pass that prepares the stored derivatives. A tree that does not need the pass ignores it.
SHARDBOOST_HD void run_pass(RowPass pass, const BinnedTable& table, const TreeTask& task, RowIndex row) {
  if (task.stored == nullptr || table.role(task.roles, row) != Role::train) return;
  if (pass == RowPass::start && is_pointwise(task.loss.objective))
    task.stored[row] = weighted(table, task, row, unweighted_derivatives(table, task, row));
  if (pass == RowPass::thin && task.goss.is_on())
    task.stored[row] =
        task.goss.thinned(task.stored[row], hash_of(task.row_sample_key, table.first_row + row));
}

static_assert(Goss::kDigitValues <= kExponentWords);

// Calls count(word) for each word of the tree's exponent histogram that a row adds one to. derive() gives its
// derivatives.
template <class Derive, class Count>
SHARDBOOST_HD void for_each_exponent(ExponentKey key, const BinnedTable& table, const TreeTask& task,
                                     RowIndex row, Derive derive, Count count) {
  if (key == ExponentKey::exponent) {
    if (starting_position(table, task, row) != 0) return;
    const Derivatives exact = derive();
    count(exponent_bin(exact.gradient));
    if (!task.unit_hessian) count(kExponentBins + exponent_bin(exact.hessian));
  } else if (task.goss.is_on() && table.role(task.roles, row) == Role::train) {
    const std::uint32_t size = Goss::size_of(task.stored[row]);
    if (key == ExponentKey::first_digit) return count(size / Goss::kDigitValues);
    if (size / Goss::kDigitValues == task.goss.cut) count(size % Goss::kDigitValues);
  }
}

// Turns the histogram of a tree's derivatives, summed over ranks, into its scales, and clears it. `counts` is
// that histogram, or a nearer copy.
template <class Team>
SHARDBOOST_HD void choose_scales(const Team& team, const Wave& wave, std::uint32_t tree,
                                 std::int64_t* counts) {
  const TreeTask& task = wave.tasks[tree];
  accumulate_exponents(team, counts);
  if (!task.unit_hessian) accumulate_exponents(team, counts + kExponentBins);
  TreeState& state = *task.scratch.state;
  team.for_each(2, [&](std::uint32_t i) {  // without hessians their counts are 0
    (i == 0 ? state.gradient_scale : state.hessian_scale) =
        choose_scale(counts + std::size_t{i} * kExponentBins, wave.table.total_rows);
  });
  team.once([&] {
    state.limits =
        task.limits.scaled(state.gradient_scale.split_exponent, state.hessian_scale.split_exponent);
    state.step.diverged_trees = counts[kExponentBins - 1] != 0 || counts[kExponentWords - 1] != 0 ? 1 : 0;
    wave.root_sums[tree] = {};
  });
  team.for_each(kExponentWords, [&](std::uint32_t i) { wave.exponents_of(tree)[i] = 0; });
}

SHARDBOOST_HD QuantizedPair quantize_pair(const TreeState& state, const Derivatives& exact,
                                          std::uint64_t noise) {
  return {
      quantize(exact.gradient, state.gradient_scale.split_exponent, static_cast<std::uint32_t>(noise)),
      quantize(exact.hessian, state.hessian_scale.split_exponent, static_cast<std::uint32_t>(noise >> 32))};
}

// Puts a row in the root, and returns what it adds to the root's sums. derive() gives its derivatives.
template <class Derive>
SHARDBOOST_HD Sums start_row(const BinnedTable& table, const TreeTask& task, const TreeState& state,
                             RowIndex row, Derive derive) {
  const std::uint32_t position =
      state.step.diverged_trees != 0 ? kNowhere : starting_position(table, task, row);
  QuantizedPair pair{0, -1};
  if (position == 0) pair = quantize_pair(state, derive(), hash_of(task.rounding_key, table.first_row + row));
  task.scratch.positions[row] = position;
  task.scratch.pairs[row] = pair;
  return position == 0 ? sums_of(pair) : Sums{};
}

}  // namespace shardboost
