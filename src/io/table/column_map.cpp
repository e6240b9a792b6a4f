#include "io/table/column_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <numeric>
#include <utility>
#include <vector>

#include "core/params/wording.hpp"
#include "core/params/words.hpp"
#include "io/limits.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

std::string list_columns(const FileColumns& columns) {
  constexpr std::size_t kMostListed = 20;
  if (columns.names.empty()) {
    return fmt::format("the file has no header, so give a position from 0 to {}, or {} if it has one",
                       columns.count - 1, option_name("header"));
  }
  std::string list = "its columns are ";
  for (std::size_t i = 0; i < std::min(columns.count, kMostListed); ++i) {
    list += (i == 0 ? "" : ", ") + shown(columns.names[i]);
  }
  return columns.count > kMostListed ? fmt::format("{} and {} more", list, columns.count - kMostListed)
                                     : list;
}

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
    fail(file, fmt::format("a LibSVM row starts with its label, so leave out {} {}", option_name("label"),
                           shown(label)));
  }
  if (label.empty())
    fail(file,
         "say which column is the label with " + option_name("label") + ", by name or by 0-based position");
  return finder.by_name_or_position(label, option_name("label"));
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
  Positions features = find_all(finder, roles.features, option_name("features"));
  for (const std::size_t position : features) {
    if (columns.is_unnamed(position))
      fail(file, columns.describe(position) + " needs a name to be a feature");
    if (taken[position]) {
      fail(file, columns.describe(position) + " is listed twice or has another use; take it out of " +
                     option_name("features"));
    }
    taken[position] = true;
  }
  std::vector<bool> ignored(columns.count);
  for (const std::size_t position : find_all(finder, roles.ignore, option_name("ignore")))
    ignored[position] = true;
  std::erase_if(features, [&](std::size_t position) { return ignored[position]; });

  const bool may_be_a_title = 2 * std::ranges::count(columns.names, "") > std::ssize(columns.names);
  const std::string advice =
      may_be_a_title ? "; if the first line is a title, give " + option_name("skip_lines") : "";
  for (std::size_t position = 0; roles.features.empty() && position < columns.count; ++position) {
    if (taken[position] || ignored[position]) continue;
    if (columns.is_unnamed(position)) {
      warnings.push_back(
          fmt::format("{}: column {} has no name, so it is not a feature{}", file.name(), position, advice));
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
  Positions features;
  if (std::vector<std::string> unsaid; is_known_by_order_alone(schema) && !file.columns().sparse)
    features = choose_features(file, finder, roles, taken, unsaid);
  if (features.size() != schema.features.size()) features = match_features(file, schema);
  const auto mark = [&](const Positions& positions) {
    std::vector<bool> marks(file.columns().positions());
    for (const std::size_t position : positions) marks[position] = true;
    return marks;
  };
  const Positions listed = find_all(finder, roles.features, option_name("features"));
  const std::vector<bool> is_listed = mark(listed.empty() ? features : listed);
  const std::vector<bool> is_ignored = mark(find_all(finder, roles.ignore, option_name("ignore")));
  const std::vector<bool> is_categorical =
      mark(find_all(finder, roles.categorical, option_name("categorical")));
  const auto refuse_if = [&](bool clashes, std::size_t position, std::string_view problem) {
    if (clashes) fail(file, fmt::format("{} {}", file.columns().describe(position), problem));
  };
  for (std::size_t feature = 0; feature < features.size(); ++feature) {
    const std::size_t position = features[feature];
    refuse_if(taken[position] || is_ignored[position] || !is_listed[position], position,
              "is a feature of the model, so it can have no other use, nor be left out");
    refuse_if(is_categorical[position] && !schema.is_category(feature), position,
              "is not categorical in the model; take it out of " + option_name("categorical"));
  }
  const std::vector<bool> is_feature = mark(features);
  for (const std::size_t position : listed) {
    refuse_if(!is_feature[position] && !is_ignored[position], position,
              "is not a feature of the model; take it out of " + option_name("features"));
  }
  return features;
}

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
    // LightGBM's models have underscores where the table had spaces.
    const std::vector<std::string>& own = file.columns().names;
    const auto spaced =
        finder.find(name)
            ? own.end()
            : std::ranges::find(own, name, [](const std::string& each) { return replaced(each, ' ', '_'); });
    const std::size_t position = finder.by_name(spaced != own.end() ? *spaced : name, "the model");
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

std::optional<std::size_t> parse_position(std::string_view text) {
  text = trimmed(text);
  std::size_t position = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), position);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return position;
}

ColumnFinder::ColumnFinder(const TableFile& file) : file_(&file) {
  const std::vector<std::string>& names = file.columns().names;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty()) by_key_.emplace(name_key(names[i]), i);
  }
}

std::optional<std::size_t> ColumnFinder::find(std::string_view name) const {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> loose;
  for (auto [entry, end] = by_key_.equal_range(name_key(name)); entry != end; ++entry) {
    (file_->columns().names[entry->second] == name ? exact : loose).push_back(entry->second);
  }
  std::vector<std::size_t>& matches = exact.empty() ? loose : exact;
  if (matches.empty()) return std::nullopt;
  if (matches.size() == 1) return matches[0];
  std::ranges::sort(matches);
  throw InputError(fmt::format("{}: columns {} and {} have the duplicate name {}; rename one of them",
                               file_->name(), matches[0], matches[1], shown(name)));
}

std::size_t ColumnFinder::by_name(std::string_view name, std::string_view purpose) const {
  if (const std::optional<std::size_t> position = find(name)) return *position;
  if (std::ranges::count(file_->columns().names, composed(name), composed) > 0) {
    throw InputError(
        fmt::format("{}: the column {} for {} has its accents in another Unicode form; write both alike",
                    file_->name(), shown(name), purpose));
  }
  throw InputError(fmt::format("{}: there is no column {} for {}; {}", file_->name(), shown(name), purpose,
                               list_columns(file_->columns())));
}

std::size_t ColumnFinder::by_name_or_position(std::string_view text, std::string_view purpose) const {
  const FileColumns& columns = file_->columns();
  // Without a header, features are called f0, f1 and so on.
  const bool made_up = columns.names.empty() && text.starts_with('f');
  const std::optional<std::size_t> position = parse_position(text.substr(made_up ? 1 : 0));
  if (!position || find(text)) return by_name(text, purpose);
  if (*position < columns.count) return *position;
  throw InputError(fmt::format("{}: there is no column {} for {}; positions run from 0 to {} (read as {})",
                               file_->name(), *position, purpose, columns.count - 1, file_->describe()));
}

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
  map.labels = find_all(finder, roles.more_labels, option_name("label"));
  map.labels.insert(map.labels.begin(), choose_label(file, finder, roles.label));
  if (!roles.weight.empty()) map.weight = finder.by_name_or_position(roles.weight, option_name("weight"));
  map.integers = find_all(finder, roles.integer_columns, "the folds");
  if (!roles.offset.empty()) {
    map.offset = finder.by_name_or_position(roles.offset, option_name("offset"));
  } else if (roles.initial_schema && !roles.initial_schema->offset.empty()) {
    map.offset = finder.by_name_or_position(
        roles.initial_schema->offset, "the model's offset (" + option_name("offset") + " names another)");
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
  return ColumnFinder(file).by_name_or_position(roles.group, option_name("group"));
}

std::vector<bool> named_categorical(const TableFile& file, const ColumnMap& map, const ColumnRoles& roles) {
  std::vector<bool> by_position(file.columns().positions());
  for (const std::size_t position :
       find_all(ColumnFinder(file), roles.categorical, option_name("categorical"))) {
    by_position[position] = true;
  }
  std::vector<bool> by_feature;
  for (const std::size_t position : map.features) by_feature.push_back(by_position[position]);
  return by_feature;
}

void refuse_nested_columns(const TableFile& file, const ColumnMap& map) {
  for (const Positions& positions : {map.others(), map.features}) {
    for (const std::size_t position : positions) {
      if (file.columns().type(position) != StorageType::nested) continue;
      fail(file, file.columns().describe(position) +
                     " is nested, or of another type that is not a number, a time or text; list it under " +
                     option_name("ignore") + ", or flatten it into columns");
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

bool is_known_by_order_alone(const Schema& schema) {
  return numbered_like_libsvm(schema) && schema.feature_positions.empty();
}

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
    map.offset = ColumnFinder(file).by_name_or_position(offset, option_name("offset"));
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
      map.weight = finder.by_name_or_position(roles.weight, option_name("weight"));
    }
  } else if (schema.named_features && !columns.names.empty()) {
    for (const LabelColumn& label : training.labels)
      map.labels.push_back(finder.by_name(label.name, "the label"));
    map.weight = finder.find(training.weight_name);
  } else if (has_label_column(schema) && columns.count == training_width(schema)) {
    for (const LabelColumn& label : training.labels) map.labels.push_back(label.position);
    if (!roles.weight.empty()) map.weight = finder.by_name_or_position(roles.weight, option_name("weight"));
  } else {
    throw InputError(
        fmt::format("{}: its label cannot be found among {} columns ({}); give it the training table's "
                    "header and columns",
                    file.name(), columns.count, file.describe()));
  }
  if (roles.queries) {
    const bool by_name = !training.group_name.empty() && !columns.names.empty();
    map.group = by_name ? finder.by_name(training.group_name, option_name("group")) : find_group(file, roles);
  }
  match_features_and_offset(file, schema, map);
  return map;
}

}  // namespace shardboost
