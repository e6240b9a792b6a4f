#include "search/identity.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numeric>

#include "core/parallel.hpp"
#include "core/params/table.hpp"
#include "search/text_hash.hpp"

namespace shardboost {
namespace {

std::string digest_text(std::uint64_t digest) { return fmt::format("#{:016x}", digest); }

std::string digest_of(std::span<const std::string> names) {
  std::uint64_t digest = 0;
  for (const std::string& name : names) digest = hash_of_text(digest, name);
  return digest_text(digest);
}

// Collective. A sum of one hash per row, each keyed by the row's number in the whole table.
template <class HashRow>
std::string digest_rows(Communicator& ranks, std::size_t rows, const HashRow& hash_row) {
  const std::uint64_t first =
      sum_over_earlier_ranks(ranks, std::array{static_cast<std::int64_t>(rows)}).front();
  const std::vector<std::uint64_t> sums =
      tally_rows(rows, std::uint64_t{0},
                 [&](std::uint64_t& sum, std::size_t row) { sum += hash_row(hash_of(0, first + row), row); });
  const auto mine = static_cast<std::int64_t>(std::accumulate(sums.begin(), sums.end(), std::uint64_t{0}));
  return digest_text(reduce_over_ranks(ranks, mine, Reduction::sum));
}

std::uint64_t hash_of_value(std::uint64_t key, double value) {
  return hash_of(key, std::isnan(value) ? 1 : bits_as<std::uint64_t>(value + 0.0));  // -0 + 0 is 0
}

std::string digest_values(Communicator& ranks, const MatrixView& values) {
  return digest_rows(ranks, values.rows, [&](std::uint64_t key, std::size_t row) {
    for (std::size_t column = 0; column < values.columns; ++column)
      key = hash_of_value(key, values.at(row, column));
    return key;
  });
}

std::string describe(const Dimension& dimension) {
  if (const Interval* interval = dimension.interval()) {
    std::string range = fmt::format("{} to {}", interval->low, interval->high);
    if (interval->log) return range + " on a log scale";
    // Integers have a step of 1 without being given one.
    const bool is_usual =
        !interval->step || (interval->step == 1 && find_param(dimension.parameter())->is_integer());
    return is_usual ? range : fmt::format("{} in steps of {}", range, *interval->step);
  }
  std::string list;
  for (std::int64_t i = 0; i < dimension.size(); ++i)
    list += (i == 0 ? "" : ", ") + to_text(dimension.nth(i));
  return "[" + list + "]";
}

}  // namespace

Identity identity_of(const Strategy& strategy) {
  constexpr std::array kSamplers = {"grid", "random", "tpe"};
  constexpr std::array kPruners = {"none", "median", "asha"};
  const SearchSpec& spec = strategy.spec();
  Identity identity = strategy.space().corner_values();
  for (const Dimension& dimension : strategy.space().dimensions()) {
    identity[std::string(dimension.parameter())] = describe(dimension);
    std::string& order = identity["the list of searched parameters"];
    order.append(order.empty() ? "" : ", ").append(dimension.parameter());
  }
  identity["sampler"] = kSamplers.at(static_cast<std::size_t>(spec.sampler));
  identity["pruner"] = kPruners.at(static_cast<std::size_t>(spec.pruner.kind));
  if (spec.sampler != SamplerKind::grid) identity["the search's seed"] = std::to_string(spec.seed);
  if (spec.adapts()) identity["lookahead"] = std::to_string(spec.lookahead);
  if (spec.pruner.kind != PrunerKind::none) identity["first_rung"] = std::to_string(spec.pruner.first_rung);
  if (spec.pruner.kind == PrunerKind::asha) identity["reduction"] = std::to_string(spec.pruner.reduction);
  return identity;
}

Identity identity_of_features(const Dataset& data) {
  const LabeledRows& rows = data.given_training();
  Communicator& ranks = data.ranks();
  return {{"the data's row count",
           std::to_string(reduce_over_ranks(ranks, static_cast<std::int64_t>(rows.size()), Reduction::sum))},
          {"the data's feature names", digest_of(data.schema().features)},
          {"the data's feature values", digest_values(ranks, rows.features)},
          {"the data's weights", digest_rows(ranks, rows.size(), [&](std::uint64_t key, std::size_t row) {
             return hash_of_value(key, rows.weight(row));
           })}};
}

Identity identity_of_labels(const Dataset& data, std::span<const Fold> folds) {
  return {{"label", data.schema().label},
          {"the data's classes", digest_of(data.schema().classes)},
          {"the data's labels", digest_values(data.ranks(), data.given_training().labels)},
          {"folds", std::to_string(folds.size())},
          {"the rows of each fold",
           digest_rows(data.ranks(), data.training().size(), [&](std::uint64_t key, std::size_t row) {
             for (const Fold& fold : folds) key = hash_of(key, static_cast<std::uint64_t>(fold[row]));
             return key;
           })}};
}

std::string differences(const Identity& before, const Identity& now) {
  Identity names = before;
  names.insert(now.begin(), now.end());
  std::string list;
  for (const auto& entry : names) {
    const std::string& name = entry.first;
    const auto value_in = [&](const Identity& identity) {
      return identity.contains(name) ? identity.at(name) : "unset";
    };
    const std::string was = value_in(before);
    const std::string is = value_in(now);
    if (was == is) continue;
    list += list.empty() ? "" : "; ";
    list += was.starts_with('#') ? name + " changed" : fmt::format("{} was {} and is now {}", name, was, is);
  }
  return list;
}

}  // namespace shardboost
