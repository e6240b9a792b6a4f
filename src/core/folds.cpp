#include "core/folds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// Rows that are dealt to the folds together: a class, or the whole table.
struct Stratum {
  std::int64_t rows = 0;
  std::int64_t rows_in_earlier_strata = 0;
  std::int64_t next = 0;  // the number within it of this rank's next row
};

std::vector<Stratum> find_strata(const Dataset& data, bool by_class) {
  std::vector<std::int64_t> counts(by_class ? data.schema().classes.size() : 1);
  for (std::size_t row = 0; row < data.training().size(); ++row) {
    ++counts[by_class ? static_cast<std::size_t>(data.training().labels.at(row)) : 0];
  }
  const std::vector<std::int64_t> earlier = sum_over_earlier_ranks(data.ranks(), counts);
  data.ranks().allreduce(counts, Reduction::sum);
  std::vector<Stratum> strata;
  std::int64_t passed = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    strata.push_back({counts[i], passed, earlier[i]});
    passed += counts[i];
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

}  // namespace

std::vector<Fold> make_folds(const Dataset& data, const FoldSpec& spec) {
  const bool by_class = spec.kind == FoldKind::stratified;
  if (spec.count < 2 || spec.count > data.total_training_rows()) {
    throw InputError(fmt::format("cannot make {} folds of {} rows; use between 2 folds and one per row",
                                 spec.count, data.total_training_rows()));
  }
  if (by_class && data.schema().classes.empty()) {
    throw InputError("stratified folds need class labels; use --fold-kind kfold for regression");
  }
  std::vector<Stratum> strata = find_strata(data, by_class);
  const LabeledRows& rows = data.training();
  const auto stratum_of = [&](std::size_t row) {
    return by_class ? static_cast<std::size_t>(rows.labels.at(row)) : 0;
  };
  std::vector<std::int64_t> places(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) places[row] = strata[stratum_of(row)].next++;

  std::vector<Fold> folds(spec.count, Fold(rows.size(), Role::train));
  const std::uint64_t key = key_for(Purpose::folds, spec.seed);
  parallel_ranges(
      rows.size(), kRowsPerChunk, default_threads(), [&](std::size_t begin, std::size_t end, int) {
        for (std::size_t row = begin; row < end; ++row) {
          const Stratum& stratum = strata[stratum_of(row)];
          const std::uint64_t place =
              spec.shuffle ? shuffled(places[row], stratum.rows, hash_of(key, stratum_of(row))) : places[row];
          folds[fold_of(static_cast<std::int64_t>(place), stratum, spec.count)][row] = Role::held_out;
        }
      });
  return folds;
}

std::vector<double> predict_out_of_fold(const Dataset& data, std::span<const Fold> folds,
                                        std::span<const Model> models) {
  const LabeledRows& given = data.given_training();
  const std::size_t outputs = models.front().outputs();
  std::vector<double> predictions(given.size() * outputs, std::numeric_limits<double>::quiet_NaN());
  for (std::size_t fold = 0; fold < folds.size(); ++fold) {
    std::vector<std::uint32_t> rows;
    std::vector<std::uint32_t> source_rows;
    for (std::uint32_t row = 0, kept = 0; row < given.size(); ++row) {
      if (given.weight(row) > 0 ? folds[fold][kept++] != Role::held_out : fold != 0) continue;
      rows.push_back(row);
      source_rows.push_back(given.features.picked_rows != nullptr ? given.features.picked_rows[row] : row);
    }
    MatrixView features = given.features;
    features.picked_rows = source_rows.data();
    features.rows = rows.size();
    const std::vector<double> values = predict_values(models[fold], features);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      std::copy_n(&values[i * outputs], outputs, &predictions[rows[i] * outputs]);
    }
  }
  return predictions;
}

}  // namespace shardboost
