#include "core/data/folds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "core/params/wording.hpp"
#include "core/util/parallel.hpp"
#include "core/util/random.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// Rows that are dealt to the folds together: a class, or the whole table.
struct Stratum {
  std::int64_t rows = 0;
  std::int64_t rows_in_earlier_strata = 0;
};

// Collective. Takes the rows of each stratum in each consecutive part of this rank's rows, and replaces them
// by the number within the stratum of the first.
std::vector<Stratum> find_strata(Communicator& ranks, std::size_t count,
                                 std::span<std::vector<std::int64_t>> parts) {
  std::vector<std::int64_t> rows(count);
  for (const std::vector<std::int64_t>& part : parts)
    std::ranges::transform(rows, part, rows.begin(), std::plus());
  std::vector<std::int64_t> next = sum_over_earlier_ranks(ranks, rows);
  ranks.allreduce(rows, Reduction::sum);
  std::vector<Stratum> strata;
  std::int64_t passed = 0;
  for (std::size_t i = 0; i < count; ++i) {
    strata.push_back({rows[i], passed});
    passed += rows[i];
    for (std::vector<std::int64_t>& part : parts) next[i] += std::exchange(part[i], next[i]);
  }
  return strata;
}

// Cuts a stratum into one block per fold. The longer blocks go to the folds after those that got the previous
// stratum's, so that the folds' sizes differ by at most one row.
std::size_t fold_of(std::int64_t place, const Stratum& stratum, std::int64_t folds) {
  const std::int64_t first_longer = stratum.rows_in_earlier_strata % folds;
  for (std::int64_t fold = 0;; ++fold) {
    const bool longer = (fold - first_longer + folds) % folds < stratum.rows % folds;
    place -= stratum.rows / folds + (longer ? 1 : 0);
    if (place < 0) return fold;
  }
}

std::vector<Fold> dealt_folds(const Dataset& data, const FoldSpec& spec) {
  const bool by_class = spec.kind == FoldKind::stratified;
  if (by_class && data.schema().classes.empty()) {
    throw InputError(fmt::format("stratified folds need class labels; use {} for regression",
                                 option_set_to("fold_kind", "kfold")));
  }
  const LabeledRows& rows = data.training();
  const auto stratum_of = [&](std::size_t row) {
    return by_class ? static_cast<std::size_t>(rows.labels.at(row)) : 0;
  };
  const std::size_t count = by_class ? data.schema().classes.size() : 1;
  const int threads = default_threads();
  const std::size_t part_rows = std::max(divide_up<std::size_t>(rows.size(), threads), kRowsPerChunk);
  std::vector<std::vector<std::int64_t>> parts(divide_up(rows.size(), part_rows));
  parallel_ranges(rows.size(), part_rows, threads, [&](std::size_t begin, std::size_t end, int) {
    std::vector<std::int64_t>& own = parts[begin / part_rows] = std::vector<std::int64_t>(count);
    for (std::size_t row = begin; row < end; ++row) ++own[stratum_of(row)];
  });
  const std::vector<Stratum> strata = find_strata(data.ranks(), count, parts);

  std::vector<Fold> folds(spec.count, Fold(rows.size(), Role::train));
  const std::uint64_t key = key_for(Purpose::folds, spec.seed);
  parallel_ranges(rows.size(), part_rows, threads, [&](std::size_t begin, std::size_t end, int) {
    std::vector<std::int64_t> next = parts[begin / part_rows];
    for (std::size_t row = begin; row < end; ++row) {
      const std::size_t own = stratum_of(row);
      std::uint64_t place = next[own]++;
      if (spec.shuffle) place = shuffled(place, strata[own].rows, hash_of(key, own));
      folds[fold_of(static_cast<std::int64_t>(place), strata[own], spec.count)][row] = Role::held_out;
    }
  });
  return folds;
}

// The values of the rows whose weight is above zero.
template <class T>
std::vector<T> of_counted_rows(const Dataset& data, const std::vector<T>& given) {
  const LabeledRows& rows = data.given_training();
  if (given.size() != rows.size()) throw std::invalid_argument("these folds need a key for each row");
  if (data.training().size() == rows.size()) return given;
  std::vector<T> counted;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows.weight(row) > 0) counted.push_back(given[row]);
  }
  return counted;
}

// The held-out windows are equally long and end with the table, as in scikit-learn's TimeSeriesSplit. Each
// then starts earlier if that keeps equal times together. Without times, a row's number stands for its time.
std::vector<Fold> time_folds(const Dataset& data, const FoldSpec& spec,
                             const std::vector<double>& given_times) {
  const std::vector<double> times =
      spec.by_times ? of_counted_rows(data, given_times) : std::vector<double>();
  std::vector<double> sorted = concatenate_over_ranks<double>(data.ranks(), times);
  if (const auto missing = std::ranges::count_if(sorted, [](double time) { return !std::isfinite(time); })) {
    throw InputError(
        fmt::format("{} is missing or infinite in {} of the rows; drop them, or give them weight 0",
                    option_name("time_column"), missing),
        ErrorCode::bad_value, "time_column");
  }
  std::ranges::sort(sorted);
  const std::int64_t rows = data.total_training_rows();
  const auto time_at = [&](std::int64_t place) {
    if (place >= rows) return std::numeric_limits<double>::infinity();
    return spec.by_times ? sorted[place] : static_cast<double>(place);
  };

  const std::int64_t window = rows / (spec.count + std::int64_t{1});
  std::vector<Fold> folds(spec.count, Fold(data.training().size(), Role::unused));
  for (int fold = 0; fold < spec.count; ++fold) {
    std::int64_t start = rows - (spec.count - fold) * window;
    const double from = time_at(start);
    const double until = time_at(start + window);
    if (spec.by_times) start = std::ranges::lower_bound(sorted, from) - sorted.begin();
    const double trains_until = time_at(std::max<std::int64_t>(start - spec.gap, 0)) - spec.gap_seconds;
    if (from == until || trains_until <= time_at(0)) {
      throw InputError(fmt::format("{} time folds{} leave none of the {} rows to {}; lower {} or {}",
                                   spec.count, spec.by_times ? ", in which equal times stay together," : "",
                                   rows, from == until ? "hold out in one of them" : "train the first on",
                                   option_name("folds"), option_name("gap")),
                       ErrorCode::bad_value, "folds");
    }
    for (std::int64_t row = 0; row < std::ssize(folds[fold]); ++row) {
      const double time = spec.by_times ? times[row] : static_cast<double>(data.first_row() + row);
      if (time < trains_until) folds[fold][row] = Role::train;
      if (time >= from && time < until) folds[fold][row] = Role::held_out;
    }
  }
  return folds;
}

struct Group {
  std::int64_t key = 0;
  std::int64_t rows = 0;
};

// Joins the parts of each group, in the order in which the groups first appear.
template <class PartAt>
std::vector<Group> merge_groups(std::size_t parts, const PartAt& part_at) {
  std::vector<Group> groups;
  std::unordered_map<std::int64_t, std::size_t> places;
  for (std::size_t i = 0; i < parts;) {
    Group run{part_at(i).key};  // a group's rows are often neighbours
    for (; i < parts && part_at(i).key == run.key; ++i) run.rows += part_at(i).rows;
    const auto [place, is_new] = places.try_emplace(run.key, groups.size());
    if (is_new) groups.push_back({run.key});
    groups[place->second].rows += run.rows;
  }
  return groups;
}

// Each key's fold. The largest groups go first, each to the fold with the fewest rows.
std::unordered_map<std::int64_t, std::int64_t> deal_groups(Communicator& ranks, int folds,
                                                           std::span<const std::int64_t> keys) {
  const std::vector<Group> mine = merge_groups(keys.size(), [&](std::size_t row) {
    return Group{keys[row], 1};
  });
  const std::vector<Group> parts = concatenate_over_ranks<Group>(ranks, mine);
  std::vector<Group> groups = merge_groups(parts.size(), [&](std::size_t i) { return parts[i]; });
  if (std::ssize(groups) < folds) {
    throw InputError(fmt::format("cannot make {} folds of {} groups; lower {}", folds, groups.size(),
                                 option_name("folds")));
  }
  std::ranges::stable_sort(groups, std::greater(), &Group::rows);
  std::vector<std::int64_t> sizes(folds);
  std::unordered_map<std::int64_t, std::int64_t> fold_of_key;
  for (const Group& group : groups) {
    const auto smallest = std::ranges::min_element(sizes);
    *smallest += group.rows;
    fold_of_key[group.key] = smallest - sizes.begin();
  }
  return fold_of_key;
}

std::vector<Fold> keyed_folds(const Dataset& data, const FoldSpec& spec, std::span<const std::int64_t> keys) {
  std::unordered_map<std::int64_t, std::int64_t> dealt;
  if (spec.kind == FoldKind::group) dealt = deal_groups(data.ranks(), spec.count, keys);
  const auto fold_of_key = [&](std::int64_t key) {
    return spec.kind == FoldKind::group ? dealt.at(key) : (key % spec.count + spec.count) % spec.count;
  };

  std::vector<Fold> folds(spec.count, Fold(keys.size(), Role::train));
  parallel_ranges(keys.size(), kRowsPerChunk, default_threads(),
                  [&](std::size_t begin, std::size_t end, int) {
                    std::int64_t fold = 0;
                    for (std::size_t row = begin; row < end; ++row) {
                      if (row == begin || keys[row] != keys[row - 1]) fold = fold_of_key(keys[row]);
                      folds[fold][row] = Role::held_out;
                    }
                  });
  std::vector<std::int64_t> sizes = count_held_out(folds);
  data.ranks().allreduce(sizes, Reduction::sum);
  if (const auto empty = std::ranges::find(sizes, 0); empty != sizes.end()) {
    throw InputError(fmt::format(
        "no row's fold column leaves the remainder {} modulo {}; give the {} that it was made for",
        empty - sizes.begin(), spec.count, option_name("folds")));
  }
  return folds;
}

}  // namespace

FoldKeys FoldKeys::slice(std::size_t first, std::size_t count) const {
  const auto cut = [&]<class T>(const std::vector<T>& column) {
    return column.empty() ? column : std::vector<T>(column.data() + first, column.data() + first + count);
  };
  return {cut(keys), cut(times)};
}

std::vector<std::int64_t> count_held_out(std::span<const Fold> folds) {
  std::vector<std::int64_t> counts(folds.size());
  parallel_for(folds.size(), default_threads(), [&](std::size_t fold, int) {
    counts[fold] = std::ranges::count(folds[fold], Role::held_out);
  });
  return counts;
}

std::vector<Fold> make_folds(const Dataset& data, const FoldSpec& spec, const FoldKeys& keys) {
  if (spec.count < 2 || spec.count > data.total_training_rows()) {
    throw InputError(fmt::format("cannot make {} folds of {} rows; use between 2 folds and one per row",
                                 spec.count, data.total_training_rows()),
                     ErrorCode::bad_value, "folds");
  }
  if (spec.kind == FoldKind::time) return time_folds(data, spec, keys.times);
  if (spec.kind == FoldKind::group || spec.kind == FoldKind::column)
    return keyed_folds(data, spec, of_counted_rows(data, keys.keys));
  return dealt_folds(data, spec);
}

std::int64_t count_divided_queries(const Dataset& data, std::span<const Fold> folds) {
  const std::span<const RowRange> queries = data.training_queries();
  const auto divided =
      tally_rows(queries.size(), std::int64_t{0}, [&](std::int64_t& count, std::size_t query) {
        const auto divides = [rows = queries[query]](const Fold& fold) {
          const std::span roles = std::span(fold).subspan(rows.begin, rows.end - rows.begin);
          return std::ranges::adjacent_find(roles, std::not_equal_to()) != roles.end();
        };
        count += std::ranges::any_of(folds, divides) ? 1 : 0;
      });
  return reduce_over_ranks(data.ranks(), std::reduce(divided.begin(), divided.end()), Reduction::sum);
}

}  // namespace shardboost
