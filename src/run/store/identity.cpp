#include "run/store/identity.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/data/sparse_rows.hpp"
#include "core/params/convert.hpp"
#include "core/params/table.hpp"
#include "core/util/parallel.hpp"
#include "core/util/random.hpp"
#include "dist/world.hpp"
#include "run/store/packer.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

struct SearchSetting {
  std::string name;
  std::string value;
  bool matters = true;
};

std::vector<SearchSetting> search_settings(const SearchSpec& spec) {
  constexpr std::array kSamplers = {"grid", "random", "tpe", "gp"};
  constexpr std::array kPruners = {"none", "median", "asha"};
  const Pruner& pruner = spec.pruner;
  return {{"sampler", kSamplers.at(static_cast<std::size_t>(spec.sampler))},
          {"pruner", kPruners.at(static_cast<std::size_t>(pruner.kind))},
          {"the search's seed", std::to_string(spec.seed), spec.sampler != SamplerKind::grid},
          {"lookahead", std::to_string(spec.lookahead), spec.adapts()},
          {"first_rung", std::to_string(pruner.first_rung), pruner.kind != PrunerKind::none},
          {"reduction", std::to_string(pruner.reduction), pruner.kind == PrunerKind::asha}};
}

Identity default_settings(int rules_version) {
  Identity defaults = identity_of(default_params(rules_version));
  for (const SearchSetting& setting : search_settings({})) defaults[setting.name] = setting.value;
  return defaults;
}

// Calls phrase(name, one's value, the other's) for each name on which they differ, and joins the results.
template <class Phrase>
std::string list_differences(const Identity& one, const Identity& other, const Phrase& phrase) {
  Identity names = one;
  names.insert(other.begin(), other.end());
  std::string list;
  for (const auto& entry : names) {
    const auto value_in = [&](const Identity& identity) {
      return identity.contains(entry.first) ? identity.at(entry.first) : "unset";
    };
    if (value_in(one) == value_in(other)) continue;
    list += (list.empty() ? "" : "; ") + phrase(entry.first, value_in(one), value_in(other));
  }
  return list;
}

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

// A sum over a row's cells, in which a zero counts nothing and a missing value counts a multiple of the key.
// So a sparse row's follows from its entries, and is that of the dense row. `all_columns` sums those
// multiples.
std::uint64_t hash_of_entries(std::uint64_t key, const MatrixView& run, std::size_t row,
                              std::uint64_t all_columns) {
  const auto term = [key](std::size_t column, double value) -> std::uint64_t {
    if (std::isnan(value)) return key * mix(column + 1);
    return value == 0 ? 0 : hash_of_value(hash_of(key, column), value);
  };
  std::uint64_t sum = 0;
  if (run.is_sparse()) {
    const double absent = run.sparse().absent;
    sum = std::isnan(absent) ? key * all_columns : 0;
    for_each_entry(run, row, [&](std::size_t column, double value) {
      sum += term(column, value) - term(column, absent);
    });
  } else {
    for (std::size_t column = 0; column < run.columns; ++column) sum += term(column, run.at(row, column));
  }
  return hash_of(key, sum);
}

std::string digest_values(Communicator& ranks, const MatrixView& values,
                          const FeatureSource* source = nullptr, bool by_entries = false) {
  RowDigest digest(ranks, values.rows);
  std::uint64_t all_columns = 0;
  for (std::size_t column = 0; by_entries && column < values.columns; ++column)
    all_columns += mix(column + 1);
  const auto add_run = [&](std::size_t first_row, const MatrixView& run) {
    digest.add(first_row, run.rows, [&](std::uint64_t key, std::size_t row) {
      if (by_entries) return hash_of_entries(key, run, row, all_columns);
      thread_local std::vector<double> cells;
      cells.resize(run.columns);
      copy_row(run, row, cells.data());
      for (const double value : cells) key = hash_of_value(key, value);
      return key;
    });
  };
  fail_together(ranks, [&] { scan_on_host(values, source, add_run); });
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
  if (tree.unseen_right) key = mix(key);
  for (const LevelSet& set : tree.level_sets) {
    for (const std::uint16_t code : set) key = hash_of(key, code);
    key = hash_of(key, set.size());
  }
  for (const std::int32_t table : tree.mean_tables) key = hash_of(key, table);
  return key;
}

// Everything about these rows but their labels.
Identity identity_of_rows(Communicator& ranks, const LabeledRows& rows, const std::string& whose,
                          int rules_version) {
  constexpr std::size_t kMostCellsInTurn = 1024;  // of a row; a wider table may well be sparse
  const auto columns =
      reduce_over_ranks(ranks, static_cast<std::int64_t>(rows.features.columns), Reduction::max);
  const bool by_entries = rules_version >= 2 && std::cmp_greater(columns, kMostCellsInTurn);
  const auto hash_weight = [&](std::uint64_t key, std::size_t row) {
    return hash_of_value(key, rows.weight(row));
  };
  // Only where queries begin counts, since ranks may number them as they like.
  const auto hash_query = [&](std::uint64_t key, std::size_t row) {
    return row == 0 || rows.queries.at(row) != rows.queries.at(row - 1) ? key : 0;
  };
  const auto count = static_cast<std::int64_t>(rows.size());
  return {{whose + " row count", std::to_string(reduce_over_ranks(ranks, count, Reduction::sum))},
          {whose + " feature values", digest_values(ranks, rows.features, rows.source, by_entries)},
          {whose + " weights", digest_rows(ranks, rows.size(), hash_weight)},
          {whose + " offsets", digest_values(ranks, rows.offsets)},
          {whose + " queries", digest_rows(ranks, rows.queries.rows, hash_query)}};
}

}  // namespace

std::uint64_t hash_of_text(std::uint64_t key, std::string_view text) {
  for (const char letter : text) key = hash_of(key, static_cast<unsigned char>(letter));
  return hash_of(key, text.size());
}

std::string digest_text(std::uint64_t digest) { return fmt::format("#{:016x}", digest); }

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

Identity identity_of(const Params& params) {
  Identity identity;
  for (const Setting& setting : settings_of(params)) identity[setting.name] = to_text(setting.value);
  return identity;
}

Identity identity_of(const Strategy& strategy) {
  Identity identity = strategy.space().corner_values();
  for (const Dimension& dimension : strategy.space().dimensions()) {
    identity[std::string(dimension.parameter())] = describe(dimension);
    std::string& order = identity["the list of searched parameters"];
    order.append(order.empty() ? "" : ", ").append(dimension.parameter());
  }
  for (const SearchSetting& setting : search_settings(strategy.spec())) {
    if (setting.matters) identity[setting.name] = setting.value;
  }
  std::uint64_t starts = 0;
  for (const Point& point : strategy.spec().starts) {
    for (const ParamValue& value : point) starts = hash_of_text(starts, to_text(value));
  }
  if (starts != 0) identity["the built-in first trials"] = digest_text(starts);
  return identity;
}

int rules_of(const Identity& identity) {
  const auto found = identity.find("rules_version");
  return found == identity.end() ? 1 : static_cast<int>(as_integer(found->second).value_or(kNewestRules));
}

std::string differences(Identity stored, const Identity& now) {
  const Identity defaults = default_settings(rules_of(stored));
  if (now.contains("rules_version")) stored.emplace("rules_version", "1");
  for (const auto& [name, value] : now) {
    if (value == (defaults.contains(name) ? defaults.at(name) : digest_text(0))) stored.emplace(name, value);
  }
  // An array has no name, and the labels' values are compared anyway.
  if (now.contains("label") && (now.at("label").empty() || stored["label"].empty()))
    stored["label"] = now.at("label");
  return list_differences(stored, now,
                          [](const std::string& name, const std::string& was, const std::string& is) {
                            return was.starts_with('#') || is.starts_with('#')
                                       ? name + " changed"
                                       : fmt::format("{} was {} and is now {}", name, was, is);
                          });
}

void check_ranks_agree(Communicator& ranks, const Identity& identity) {
  const std::string mine = pack(identity);
  const std::string first = gather_text(ranks, ranks.rank() == 0 ? mine : "").front();
  const auto phrase = [](const std::string& name, const std::string& here, const std::string& there) {
    if (here.starts_with('#') && there.starts_with('#')) return name + " has other contents";
    const auto shown = [](const std::string& value) { return value.starts_with('#') ? "present" : value; };
    return fmt::format("{} is {} there, and {} on rank 0", name, shown(here), shown(there));
  };
  fail_together(ranks, [&] {
    if (mine == first) return;
    throw InputError(fmt::format(
        "rank {} on {} differs from rank 0: {}. Give every host the same program, options and files",
        ranks.rank(), host_name(), list_differences(identity, unpack_identity(first), phrase)));
  });
}

std::string pack(const Identity& identity) {
  Packer packer;
  for (const auto& [name, value] : identity) packer.text(name).text(value);
  return packer.take();
}

Identity unpack_identity(std::string_view bytes) {
  Identity identity;
  for (Unpacker unpacker(bytes); !unpacker.done();) {
    const std::string name(unpacker.text());
    identity[name] = unpacker.text();
  }
  return identity;
}

Identity identity_of_features(const Dataset& data, int rules_version) {
  Identity identity = identity_of_rows(data.ranks(), data.given_training(), "the data's", rules_version);
  identity["the data's feature names"] = digest_of(data.schema().features);
  identity["the data's categories"] = digest_types(data.schema());
  return identity;
}

Identity identity_of_validation(const Dataset& data, int rules_version) {
  Identity identity =
      identity_of_rows(data.ranks(), data.validation(), "the validation set's", rules_version);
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
  for (const MeanTable& table : model.means) {
    for (const std::uint32_t key : table.keys) digest = hash_of(digest, key);
    for (const double value : table.values) digest = hash_of_value(digest, value);
  }
  return {{"the initial model", digest_text(digest)}};
}

}  // namespace shardboost
