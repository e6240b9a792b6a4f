#include "io/table/schema_match.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "io/limits.hpp"
#include "io/table/column_finder.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

using Positions = std::vector<std::size_t>;

Positions first_positions(std::size_t count) {
  Positions positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

bool has_label_column(const Schema& schema) { return schema.label_position >= 0; }
bool numbered_like_libsvm(const Schema& schema) {
  return !schema.named_features && !has_label_column(schema);
}

// Where the features were in a training file without a header.
Positions training_positions(const Schema& schema) {
  Positions positions = first_positions(schema.features.size());
  for (std::size_t& position : positions) {
    if (!schema.feature_positions.empty()) {
      position = schema.feature_positions[position];
    } else if (has_label_column(schema) && static_cast<int>(position) >= schema.label_position) {
      ++position;
    }
  }
  return positions;
}

std::size_t training_width(const Schema& schema) {
  if (!has_label_column(schema)) return columns_spanned(schema);
  return std::max(schema.features.size(), schema.feature_positions.size()) + 1;
}

// The columns that count when matching by position.
Positions counted_columns(const FileColumns& columns) {
  Positions positions = first_positions(columns.count);
  std::erase_if(positions, [&](std::size_t position) { return columns.is_unnamed(position); });
  return positions;
}

Positions match_by_name(const TableFile& file, const Schema& schema) {
  const ColumnFinder finder(file);
  Positions positions;
  std::vector<bool> taken(file.columns().count);
  for (const std::string& name : schema.features) {
    const std::size_t position = finder.by_name(name, "the model");
    if (taken[position]) {
      throw InputError(fmt::format("{}: {} fits several features whose names differ only in case, such as {}",
                                   file.name(), file.columns().describe(position), shown(name)));
    }
    taken[position] = true;
    positions.push_back(position);
  }
  return positions;
}

// The file may be laid out as in training, or lack the label, or hold only the features.
Positions match_by_position(const TableFile& file, const Schema& schema) {
  const Positions columns = counted_columns(file.columns());
  const std::size_t width = training_width(schema);
  Positions positions = training_positions(schema);
  if (columns.size() == positions.size()) {
    Positions sorted = positions;
    std::ranges::sort(sorted);
    for (std::size_t& position : positions)
      position = std::ranges::lower_bound(sorted, position) - sorted.begin();
  } else if (has_label_column(schema) && columns.size() == width - 1) {
    for (std::size_t& position : positions)
      position -= static_cast<int>(position) > schema.label_position ? 1 : 0;
  } else if (columns.size() != width || schema.named_features) {
    throw InputError(
        fmt::format("{}: its {} columns cannot be matched to the model's {} features; {}", file.name(),
                    columns.size(), positions.size(),
                    schema.named_features
                        ? "add a header, or give only the features, in the model's order"
                        : fmt::format("give the {} columns that training had, or only the features", width)));
  }
  for (std::size_t& position : positions) position = columns[position];
  return positions;
}

Positions match_sparse(const TableFile& file, const Schema& schema) {
  if (numbered_like_libsvm(schema)) return training_positions(schema);
  // Here an index too many is more likely a count from 1 than a feature that training never saw.
  if (file.columns().count > schema.features.size()) {
    throw InputError(fmt::format("{}: it has feature {}, but the model's features are numbered 0 to {}",
                                 file.name(), file.columns().count - 1, schema.features.size() - 1));
  }
  return first_positions(schema.features.size());
}

// The schema with its offset as one more feature, the last.
Schema with_offset_as_feature(Schema schema) {
  if (!schema.named_features) {
    const auto position = static_cast<int>(std::min(parse_position(schema.offset).value_or(0), kMostColumns));
    std::vector<int>& positions = schema.feature_positions;
    const auto features = std::ssize(schema.features);
    if (positions.empty()) std::ranges::copy(training_positions(schema), std::back_inserter(positions));
    positions.erase(std::remove(positions.begin() + features, positions.end(), position), positions.end());
    positions.insert(positions.begin() + features, position);
  }
  schema.features.push_back(std::exchange(schema.offset, ""));
  return schema;
}

void match_features_and_offset(const TableFile& file, const Schema& schema, ColumnMap& map) {
  if (schema.offset.empty()) {
    map.features = match_features(file, schema);
    return;
  }
  if (schema.named_features && !file.columns().names.empty()) {
    (void)ColumnFinder(file).by_name(schema.offset,
                                     "the offset that training had (a column of zeros leaves it out)");
  }
  map.features = match_features(file, with_offset_as_feature(schema));
  map.offset = map.features.back();
  map.features.pop_back();
}

}  // namespace

std::size_t columns_spanned(const Schema& schema) {
  if (!schema.offset.empty()) return columns_spanned(with_offset_as_feature(schema));
  if (!numbered_like_libsvm(schema) || schema.feature_positions.empty()) return schema.features.size();
  return std::ranges::max(schema.feature_positions) + 1;
}

Positions match_features(const TableFile& file, const Schema& schema) {
  if (file.columns().sparse) return match_sparse(file, schema);
  if (schema.named_features && !file.columns().names.empty()) return match_by_name(file, schema);
  return match_by_position(file, schema);
}

ColumnMap match_prediction_columns(const TableFile& file, const Schema& schema, const std::string& offset,
                                   std::vector<std::string>& warnings) {
  ColumnMap map;
  if (offset.empty() || offset == schema.offset) {
    match_features_and_offset(file, schema, map);
  } else {
    map.features = match_features(file, schema);
    map.offset = ColumnFinder(file).by_name_or_position(offset, "--offset");
  }
  if (schema.named_features && file.columns().names.empty()) {
    warnings.push_back(file.name() + " has no column names, so its columns are taken in the model's order");
  }
  return map;
}

ColumnMap match_validation_columns(const TableFile& file, const Table& training, const ColumnRoles& roles) {
  const Schema& schema = training.schema;
  const FileColumns& columns = file.columns();
  const ColumnFinder finder(file);
  ColumnMap map;
  if (columns.sparse && training.labels.size() == 1) {
    map.labels = {columns.sparse_label()};
    if (numbered_like_libsvm(schema) && !roles.weight.empty()) {
      map.weight = finder.by_name_or_position(roles.weight, "--weight");
    }
  } else if (schema.named_features && !columns.names.empty()) {
    for (const LabelColumn& label : training.labels)
      map.labels.push_back(finder.by_name(label.name, "the label"));
    map.weight = finder.find(training.weight_name);
  } else if (has_label_column(schema) && columns.count == training_width(schema)) {
    for (const LabelColumn& label : training.labels) map.labels.push_back(label.position);
    if (!roles.weight.empty()) map.weight = finder.by_name_or_position(roles.weight, "--weight");
  } else {
    throw InputError(
        fmt::format("{}: its label cannot be found among {} columns ({}); give it the training table's "
                    "header and columns",
                    file.name(), columns.count, file.describe()));
  }
  if (roles.queries) {
    const bool by_name = !training.group_name.empty() && !columns.names.empty();
    map.group = by_name ? finder.by_name(training.group_name, "--group") : find_group(file, roles);
  }
  match_features_and_offset(file, schema, map);
  return map;
}

}  // namespace shardboost
