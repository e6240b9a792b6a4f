#include "io/table/column_map.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/table/column_finder.hpp"
#include "io/table/schema_match.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

using Positions = std::vector<std::size_t>;

[[noreturn]] void fail(const TableFile& file, std::string_view problem) {
  throw InputError(fmt::format("{}: {}", file.name(), problem));
}

Positions find_all(const ColumnFinder& finder, const std::vector<std::string>& texts,
                   std::string_view purpose) {
  Positions positions;
  for (const std::string& text : texts) positions.push_back(finder.by_name_or_position(text, purpose));
  return positions;
}

std::size_t choose_label(const TableFile& file, const ColumnFinder& finder, const std::string& label) {
  if (file.columns().sparse) {
    if (label.empty() || label == "0" || folded(label) == "label") return file.columns().sparse_label();
    fail(file, fmt::format("a LibSVM row starts with its label, so leave out --label {}", shown(label)));
  }
  if (label.empty()) fail(file, "say which column is the label with --label, by name or by 0-based position");
  return finder.by_name_or_position(label, "--label");
}

// Whether each position has a role other than feature.
std::vector<bool> positions_taken(const TableFile& file, const ColumnMap& map) {
  const std::pair<std::optional<std::size_t>, std::string_view> roles[] = {
      {map.weight, "weight"}, {map.offset, "offset"}, {map.group, "group"}};
  for (const auto& [position, role] : roles) {
    if (std::ranges::find(map.labels, position) == map.labels.end()) continue;
    fail(file, fmt::format("{} cannot be both label and {}", file.columns().describe(*position), role));
  }
  std::vector<bool> taken(file.columns().positions());
  for (const std::size_t position : map.others()) taken[position] = true;
  return taken;
}

Positions choose_features(const TableFile& file, const ColumnFinder& finder, const ColumnRoles& roles,
                          std::vector<bool> taken, std::vector<std::string>& warnings) {
  const FileColumns& columns = file.columns();
  Positions features = find_all(finder, roles.features, "--features");
  for (const std::size_t position : features) {
    if (columns.is_unnamed(position))
      fail(file, columns.describe(position) + " needs a name to be a feature");
    if (taken[position]) {
      fail(file,
           columns.describe(position) + " is listed twice or has another use; take it out of --features");
    }
    taken[position] = true;
  }
  std::vector<bool> ignored(columns.count);
  for (const std::size_t position : find_all(finder, roles.ignore, "--ignore")) ignored[position] = true;
  std::erase_if(features, [&](std::size_t position) { return ignored[position]; });

  for (std::size_t position = 0; roles.features.empty() && position < columns.count; ++position) {
    if (taken[position] || ignored[position]) continue;
    if (columns.is_unnamed(position)) {
      warnings.push_back(
          fmt::format("{}: column {} has no name, so it is not a feature", file.name(), position));
    } else {
      features.push_back(position);
    }
  }
  if (features.empty())
    fail(file, fmt::format("no column is left to be a feature (read as {})", file.describe()));
  return features;
}

// The model decides the features, so options that say otherwise could only be dropped.
Positions features_of_model(const TableFile& file, const ColumnFinder& finder, const ColumnRoles& roles,
                            const Schema& schema, const std::vector<bool>& taken) {
  Positions features = match_features(file, schema);
  const auto mark = [&](const Positions& positions) {
    std::vector<bool> marks(file.columns().positions());
    for (const std::size_t position : positions) marks[position] = true;
    return marks;
  };
  const Positions listed = find_all(finder, roles.features, "--features");
  const std::vector<bool> is_listed = mark(listed.empty() ? features : listed);
  const std::vector<bool> is_ignored = mark(find_all(finder, roles.ignore, "--ignore"));
  const std::vector<bool> is_categorical = mark(find_all(finder, roles.categorical, "--categorical"));
  const auto refuse_if = [&](bool clashes, std::size_t position, std::string_view problem) {
    if (clashes) fail(file, fmt::format("{} {}", file.columns().describe(position), problem));
  };
  for (std::size_t feature = 0; feature < features.size(); ++feature) {
    const std::size_t position = features[feature];
    refuse_if(taken[position] || is_ignored[position] || !is_listed[position], position,
              "is a feature of the model, so it can have no other use, nor be left out");
    refuse_if(is_categorical[position] && !schema.is_category(feature), position,
              "is not categorical in the model; take it out of --categorical");
  }
  const std::vector<bool> is_feature = mark(features);
  for (const std::size_t position : listed) {
    refuse_if(!is_feature[position] && !is_ignored[position], position,
              "is not a feature of the model; take it out of --features");
  }
  return features;
}

}  // namespace

Positions ColumnMap::others() const {
  Positions positions = labels;
  positions.insert(positions.end(), integers.begin(), integers.end());
  for (const std::optional<std::size_t>& position : {weight, offset, group}) {
    if (position) positions.push_back(*position);
  }
  return positions;
}

ColumnMap choose_columns(const TableFile& file, const ColumnRoles& roles,
                         std::vector<std::string>& warnings) {
  const ColumnFinder finder(file);
  ColumnMap map;
  map.labels = find_all(finder, roles.more_labels, "--label");
  map.labels.insert(map.labels.begin(), choose_label(file, finder, roles.label));
  if (!roles.weight.empty()) map.weight = finder.by_name_or_position(roles.weight, "--weight");
  map.integers = find_all(finder, roles.integer_columns, "the folds");
  if (!roles.offset.empty()) {
    map.offset = finder.by_name_or_position(roles.offset, "--offset");
  } else if (roles.initial_schema && !roles.initial_schema->offset.empty()) {
    map.offset = finder.by_name_or_position(roles.initial_schema->offset,
                                            "the model's offset (--offset names another)");
  }
  map.group = find_group(file, roles);
  const std::vector<bool> taken = positions_taken(file, map);
  map.features = roles.initial_schema ? features_of_model(file, finder, roles, *roles.initial_schema, taken)
                                      : choose_features(file, finder, roles, taken, warnings);

  // Later files are matched by name, so a duplicate is refused even where a position picked the column.
  if (!file.columns().names.empty()) {
    for (const std::size_t position : map.features) (void)finder.find(file.columns().names[position]);
  }
  return map;
}

std::optional<std::size_t> find_group(const TableFile& file, const ColumnRoles& roles) {
  const FileColumns& columns = file.columns();
  if (columns.has_query_ids && (roles.group == "qid" || (roles.queries && roles.group.empty()))) {
    return columns.sparse_query_id();
  }
  if (roles.group.empty()) return std::nullopt;
  return ColumnFinder(file).by_name_or_position(roles.group, "--group");
}

std::vector<bool> named_categorical(const TableFile& file, const ColumnMap& map, const ColumnRoles& roles) {
  std::vector<bool> by_position(file.columns().positions());
  for (const std::size_t position : find_all(ColumnFinder(file), roles.categorical, "--categorical")) {
    by_position[position] = true;
  }
  std::vector<bool> by_feature;
  for (const std::size_t position : map.features) by_feature.push_back(by_position[position]);
  return by_feature;
}

void refuse_nested_columns(const TableFile& file, const ColumnMap& map) {
  for (const Positions& positions : {map.others(), map.features}) {
    for (const std::size_t position : positions) {
      if (file.columns().type(position) != Stored::nested) continue;
      fail(file, file.columns().describe(position) +
                     " is nested, or of another type that is not a number, a time or text; list it under "
                     "--ignore, or flatten it into columns");
    }
  }
}

void name_columns(const FileColumns& columns, const ColumnMap& map, Table& table) {
  const bool named = !columns.names.empty();
  for (const std::size_t position : map.labels) {
    LabelColumn& label = table.labels.emplace_back();
    if (named) label.name = columns.names[position];
    if (!named && !columns.sparse) label.position = static_cast<int>(position);
  }
  if (named && map.weight) table.weight_name = columns.names[*map.weight];
  if (named && map.group) table.group_name = columns.names[*map.group];

  Schema& schema = table.schema;
  schema.named_features = named;
  if (map.offset) schema.offset = named ? columns.names[*map.offset] : std::to_string(*map.offset);
  schema.label = table.labels[0].name;
  schema.label_position = table.labels[0].position;
  for (const std::size_t position : map.features) {
    schema.features.push_back(named ? columns.names[position] : fmt::format("f{}", position));
  }

  const std::size_t other_columns = columns.count - (columns.sparse ? 0 : 1);
  if (named || (map.features.size() == other_columns && std::ranges::is_sorted(map.features))) return;
  // The unused columns follow, so that the count of columns tells whether a later file has the label.
  std::vector<bool> listed(columns.count + 1);
  listed[map.labels[0]] = true;
  for (const std::size_t position : map.features) {
    schema.feature_positions.push_back(static_cast<int>(position));
    listed[position] = true;
  }
  for (std::size_t position = 0; !columns.sparse && position < columns.count; ++position) {
    if (!listed[position]) schema.feature_positions.push_back(static_cast<int>(position));
  }
}

ColumnMap follow_columns(const TableFile& file, const TableFile& first, const ColumnMap& map) {
  const FileColumns& columns = file.columns();
  const FileColumns& known = first.columns();
  if (columns.sparse != known.sparse) {
    fail(file, fmt::format("this file is {}, but {} is {}", file.describe(), first.name(), first.describe()));
  }
  if (columns.names.empty() || known.names.empty() || columns.names == known.names) {
    if (columns.count == known.count) return map;
    fail(file,
         fmt::format("this file has {} columns, but {} has {}", columns.count, first.name(), known.count));
  }

  const ColumnFinder finder(file);
  const std::string purpose = "the table that starts in " + first.name();
  const auto follow = [&](std::size_t& position) {
    position = finder.by_name(known.names[position], purpose);
  };
  ColumnMap followed = map;
  for (Positions* positions : {&followed.features, &followed.labels, &followed.integers}) {
    std::ranges::for_each(*positions, follow);
  }
  for (auto* position : {&followed.weight, &followed.offset, &followed.group}) {
    if (*position) follow(**position);
  }
  return followed;
}

}  // namespace shardboost
