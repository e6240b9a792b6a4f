#include "search/data_identity.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "core/util/parallel.hpp"
#include "search/text_hash.hpp"

namespace shardboost {
namespace {

std::string digest_of(std::span<const std::string> names) {
  std::uint64_t digest = 0;
  for (const std::string& name : names) digest = hash_of_text(digest, name);
  return digest_text(digest);
}

// A sum of one hash per row, each keyed by the row's number in the whole table. All but add() is collective.
class RowDigest {
 public:
  RowDigest(Communicator& ranks, std::size_t rows)
      : ranks_(ranks),
        first_(sum_over_earlier_ranks(ranks, std::array{static_cast<std::int64_t>(rows)}).front()) {}

  // `hash_row` takes a key, and a row's number in this run of the rank's rows.
  template <class HashRow>
  RowDigest& add(std::size_t first_row, std::size_t rows, const HashRow& hash_row) {
    const std::vector<std::uint64_t> sums =
        tally_rows(rows, std::uint64_t{0}, [&](std::uint64_t& sum, std::size_t row) {
          sum += hash_row(hash_of(0, first_ + first_row + row), row);
        });
    sum_ = std::accumulate(sums.begin(), sums.end(), sum_);
    return *this;
  }

  [[nodiscard]] std::string text() const {
    return digest_text(reduce_over_ranks(ranks_, static_cast<std::int64_t>(sum_), Reduction::sum));
  }

 private:
  Communicator& ranks_;
  std::uint64_t first_;
  std::uint64_t sum_ = 0;
};

template <class HashRow>
std::string digest_rows(Communicator& ranks, std::size_t rows, const HashRow& hash_row) {
  return RowDigest(ranks, rows).add(0, rows, hash_row).text();
}

std::uint64_t hash_of_value(std::uint64_t key, double value) {
  return hash_of(key, std::isnan(value) ? 1 : bits_as<std::uint64_t>(value + 0.0));  // -0 + 0 is 0
}

std::string digest_values(Communicator& ranks, const MatrixView& values,
                          const FeatureSource* source = nullptr) {
  RowDigest digest(ranks, values.rows);
  const auto add_run = [&](std::size_t first_row, const MatrixView& run) {
    digest.add(first_row, run.rows, [&](std::uint64_t key, std::size_t row) {
      for (std::size_t column = 0; column < run.columns; ++column)
        key = hash_of_value(key, run.at(row, column));
      return key;
    });
  };
  fail_together(ranks, [&] { scan_features(values, source, add_run); });
  return digest.text();
}

std::string digest_types(const Schema& schema) {
  std::uint64_t digest = 0;
  for (const FeatureType& type : schema.types) {
    digest = hash_of(hash_of(digest, static_cast<std::uint64_t>(type.kind)), type.levels.size());
    for (const std::string& level : type.levels) digest = hash_of_text(digest, level);
  }
  return digest_text(digest);
}

std::uint64_t hash_of_tree(std::uint64_t key, const Tree& tree) {
  for (const TreeNode& node : tree) {
    for (const double real : {node.value, node.gain, node.cover}) key = hash_of_value(key, real);
    key = hash_of(hash_of(hash_of(key, node.rows), node.left), node.feature);
    key = hash_of(hash_of(key, node.missing_left), static_cast<std::uint64_t>(node.kind));
  }
  for (const LevelSet& set : tree.level_sets) {
    for (const std::uint16_t code : set) key = hash_of(key, code);
    key = hash_of(key, set.size());
  }
  return key;
}

// Everything about these rows but their labels.
Identity identity_of_rows(Communicator& ranks, const LabeledRows& rows, const std::string& whose) {
  const auto hash_weight = [&](std::uint64_t key, std::size_t row) {
    return hash_of_value(key, rows.weight(row));
  };
  // Only where queries begin counts, since ranks may number them as they like.
  const auto hash_query = [&](std::uint64_t key, std::size_t row) {
    return row == 0 || rows.queries.at(row) != rows.queries.at(row - 1) ? key : 0;
  };
  const auto count = static_cast<std::int64_t>(rows.size());
  return {{whose + " row count", std::to_string(reduce_over_ranks(ranks, count, Reduction::sum))},
          {whose + " feature values", digest_values(ranks, rows.features, rows.source)},
          {whose + " weights", digest_rows(ranks, rows.size(), hash_weight)},
          {whose + " offsets", digest_values(ranks, rows.offsets)},
          {whose + " queries", digest_rows(ranks, rows.queries.rows, hash_query)}};
}

}  // namespace

Identity identity_of_features(const Dataset& data) {
  Identity identity = identity_of_rows(data.ranks(), data.given_training(), "the data's");
  identity["the data's feature names"] = digest_of(data.schema().features);
  identity["the data's categories"] = digest_types(data.schema());
  return identity;
}

Identity identity_of_validation(const Dataset& data) {
  Identity identity = identity_of_rows(data.ranks(), data.validation(), "the validation set's");
  identity["the validation set's labels"] = digest_values(data.ranks(), data.validation().labels);
  return identity;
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

// Not of its file's text, which gains a line with each new parameter.
Identity identity_of_initial_model(const Model& model) {
  const Schema& schema = model.schema;
  std::uint64_t digest =
      hash_of_text(0, digest_of(schema.features) + digest_of(schema.classes) + digest_types(schema));
  for (const double margin : model.base_margins) digest = hash_of_value(digest, margin);
  for (const Tree& tree : model.trees) digest = hash_of_tree(digest, tree);
  return {{"the initial model", digest_text(digest)}};
}

}  // namespace shardboost
