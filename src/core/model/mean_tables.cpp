#include "core/model/mean_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/params/wording.hpp"
#include "core/util/portable.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

void append_words(std::uint64_t number, int words, std::vector<std::uint16_t>& lists) {
  for (int word = 0; word < words; ++word) lists.push_back(static_cast<std::uint16_t>(number >> 16 * word));
}

// A level that came after the table was made goes the way of missing values.
LevelSet levels_up_to(double threshold, const MeanTable& table, std::size_t codes) {
  LevelSet left;
  for (std::size_t code = 0; code < codes; ++code) {
    if (table.values[code + 1 < table.values.size() ? code + 1 : 0] <= threshold) left.push_back(code);
  }
  return left;
}

}  // namespace

std::int32_t index_among(std::vector<MeanTable>& tables, const MeanTable& table) {
  const auto index = static_cast<std::int32_t>(std::ranges::find(tables, table) - tables.begin());
  if (index == std::ssize(tables)) tables.push_back(table);
  return index;
}

std::optional<std::uint32_t> second_feature(const Model& model, const Tree& tree, std::size_t node) {
  if (tree[node].kind != SplitKind::means) return std::nullopt;
  const MeanTable& table = model.means[tree.mean_tables[node]];
  return table.is_pair() ? std::optional(table.features[1]) : std::nullopt;
}

std::vector<std::size_t> lay_out_means(const Model& model, std::vector<std::uint16_t>& lists) {
  std::vector<std::size_t> starts;
  for (const MeanTable& table : model.means) {
    const auto codes = [&](std::size_t place) {
      return model.schema.types.at(table.features[place]).codes();
    };
    starts.push_back(lists.size());
    append_words(table.is_pair() ? codes(0) : table.values.size() - 1, 1, lists);
    append_words(table.is_pair() ? codes(1) : 0, 1, lists);
    append_words(table.features.back(), 2, lists);
    append_words(table.keys.size(), 2, lists);
    for (const std::uint32_t key : table.keys) append_words(key, 2, lists);
    for (const double value : table.values) append_words(bits_as<std::uint64_t>(value), 4, lists);
  }
  return starts;
}

void append_mean_test(double threshold, std::size_t table_start, std::vector<std::uint16_t>& lists) {
  lists.insert(lists.end(), {0, 1});
  append_words(bits_as<std::uint64_t>(threshold), 4, lists);
  append_words(table_start, 4, lists);
}

Model with_means_as_sets(Model model) {
  const std::vector<MeanTable> tables = std::exchange(model.means, {});
  const Schema& schema = model.schema;
  for (Tree& tree : model.trees) {
    if (tree.mean_tables.empty()) continue;
    std::vector<LevelSet> sets;
    for (std::size_t i = 0; i < tree.size(); ++i) {
      TreeNode& node = tree.nodes[i];
      if (node.is_leaf() || node.kind == SplitKind::threshold) continue;
      if (node.kind == SplitKind::levels) {
        sets.push_back(tree.levels_of(node));
      } else if (const MeanTable& table = tables[tree.mean_tables[i]]; !table.is_pair()) {
        sets.push_back(levels_up_to(node.value, table, schema.types[node.feature].codes()));
        node.missing_left = table.values.front() <= node.value ? 1 : 0;
      } else {
        throw InputError(fmt::format(
            R"(the model splits on the pair of "{}" and "{}", which neither XGBoost nor LightGBM can do; )"
            "to export it, train with {}",
            schema.features[table.features[0]], schema.features[table.features[1]],
            option_set_to("category_pairs", "0")));
      }
      node.kind = SplitKind::levels;
      node.value = static_cast<double>(sets.size() - 1);
    }
    tree.level_sets = std::move(sets);
    tree.mean_tables.clear();
  }
  return model;
}

}  // namespace shardboost
