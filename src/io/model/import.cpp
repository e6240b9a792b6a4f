#include "io/model/import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/model/missing_values.hpp"
#include "core/objective/outputs.hpp"
#include "core/params/convert.hpp"
#include "io/model/json_reader.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

std::vector<std::string> numbered_names(std::string_view prefix, std::size_t count) {
  std::vector<std::string> names(count);
  for (std::size_t i = 0; i < count; ++i) names[i] = fmt::format("{}{}", prefix, i);
  return names;
}

}  // namespace

Tree link_tree(std::vector<ImportedNode> nodes) {
  if (nodes.empty()) throw InputError("it has no nodes");
  Tree tree;
  std::vector<std::int64_t> order = {0};
  std::vector<bool> is_reached(nodes.size());
  is_reached[0] = true;
  for (std::size_t i = 0; i < order.size(); ++i) {
    ImportedNode& source = nodes[order[i]];
    TreeNode& node = tree.nodes.emplace_back(source.node);
    if (source.left < 0) continue;
    node.left = order.size();
    for (const std::int64_t child : {source.left, source.right}) {
      if (child < 0 || child >= std::ssize(nodes) || is_reached[child])
        throw InputError(fmt::format("node {} has a child that is missing, or is reached twice", order[i]));
      is_reached[child] = true;
      order.push_back(child);
    }
    if (node.kind != SplitKind::levels) continue;
    node.value = static_cast<double>(tree.level_sets.size());
    tree.level_sets.push_back(std::move(source.levels));
  }
  return tree;
}

Model empty_import(const Settings& params, std::size_t outputs, std::size_t features,
                   std::vector<std::string> names) {
  Model model{params_from(params), {}, std::vector<double>(outputs), {}};
  Schema& schema = model.schema;
  if (!names.empty() && names.size() != features)
    throw InputError(fmt::format("it has {} features and {} names", features, names.size()));
  schema.named_features = !names.empty();
  schema.features = schema.named_features ? std::move(names) : numbered_names("f", features);
  if (!json_reader::all_distinct(schema.features)) throw InputError("two of its features have the same name");

  const Objective objective = model.params.objective;
  if (is_softmax(objective) || (is_custom(objective) && outputs > 2)) {
    schema.classes = numbered_names("", outputs);
  } else if (outputs > 1 && objective != Objective::quantile) {
    schema.targets = numbered_names("y", outputs);
  }
  if (is_binary(objective)) schema.classes = numbered_names("", 2);
  return model;
}

void finish_import(Model& model) {
  for (const Tree& tree : model.trees) {
    for (const TreeNode& node : tree) {
      if (!std::isfinite(node.gain) || !std::isfinite(node.cover) || std::isnan(node.value) ||
          (node.is_leaf() && std::isinf(node.value)))
        throw InputError(fmt::format("tree {} is damaged: it holds a number that is not finite",
                                     &tree - model.trees.data()));
    }
  }
  std::vector<FeatureType>& types = model.schema.types;
  if (std::ranges::count(types, FeatureType::Kind::number, &FeatureType::kind) == std::ssize(types))
    types.clear();
  model.params.rounds = std::max(static_cast<int>(model.rounds()), 1);
  model.params = normalized(model.params);
  // The file gives missing values a way at every split, so none is our guess.
  std::vector<std::uint32_t> all(model.schema.features.size());
  std::iota(all.begin(), all.end(), 0);
  record_missing_values(model, all);
}

FeatureType ImportedLevels::type(const std::string& feature) const {
  FeatureType type = named.value_or(FeatureType());
  type.kind = FeatureType::Kind::category;
  for (auto number = numbers.begin(); !named && number != numbers.end(); ++number)
    type.levels.push_back(std::to_string(*number));
  if (type.levels.size() > kMostLevelCodes)
    throw InputError(fmt::format("{} has {} levels, and the limit is {}", shown(feature), type.levels.size(),
                                 kMostLevelCodes));
  if (!json_reader::all_distinct(type.levels))
    throw InputError(
        fmt::format("two categories of {} have one value, as 7 and 007 do, and levels match by value here",
                    shown(feature)));
  return type;
}

LevelSet ImportedLevels::codes_of(std::span<const std::int64_t> listed, const FeatureType& type) const {
  const auto is_lower = [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  };
  std::set<std::uint16_t> codes;
  for (const std::int64_t number : listed) {
    const std::int64_t code =
        named ? number
              : std::ranges::lower_bound(type.levels, std::to_string(number), is_lower) - type.levels.begin();
    if (code < std::ssize(type.levels)) codes.insert(code);
  }
  return {codes.begin(), codes.end()};
}

}  // namespace shardboost
