#include <fmt/format.h>

#include <algorithm>

#include "cli/command.hpp"
#include "cli/json.hpp"
#include "core/params/convert.hpp"
#include "dist/world.hpp"
#include "shardboost/explain.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

// Each feature's name and the sums over its splits, the largest gain first.
auto importance_of(const Model& model) {
  std::vector<std::pair<std::string, FeatureImportance>> features;
  for (const FeatureImportance& sums : feature_importance(model))
    features.emplace_back(model.schema.features[features.size()], sums);
  std::ranges::stable_sort(features, std::greater(), [](const auto& each) { return each.second.gain; });
  return features;
}

Settings size_of(const Model& model) {
  std::int64_t leaves = 0;
  for (const Tree& tree : model.trees) leaves += std::ranges::count_if(tree, &TreeNode::is_leaf);
  Settings size = {{"features", std::ssize(model.schema.features)},
                   {"rounds", static_cast<std::int64_t>(model.rounds())},
                   {"trees", std::ssize(model.trees)},
                   {"leaves", leaves}};
  if (!model.schema.classes.empty()) size.push_back({"classes", model.schema.classes});
  if (!model.schema.targets.empty()) size.push_back({"labels", model.schema.targets});
  std::vector<std::string> categorical;
  for (std::size_t feature = 0; feature < model.schema.features.size(); ++feature) {
    if (model.schema.is_category(feature)) categorical.push_back(model.schema.features[feature]);
  }
  if (!categorical.empty()) size.push_back({"categorical", categorical});
  if (!model.schema.offset.empty()) size.push_back({"offset", model.schema.offset});
  return size;
}

std::string as_json(const Model& model) {
  Json json = json_object(size_of(model));
  json["params"] = json_object(settings_of(model.params));
  json["importance"] = Json::array();
  for (const auto& [feature, sums] : importance_of(model)) {
    json["importance"].push_back(
        {{"feature", feature}, {"gain", sums.gain}, {"splits", sums.splits}, {"cover", sums.cover}});
  }
  return json_text(json);
}

std::string as_text(const Model& model) {
  std::string text;
  for (const Settings& block : {size_of(model), settings_of(model.params)}) {
    for (const Setting& setting : block)
      text += fmt::format("{:<22} {}\n", setting.name, to_text(setting.value));
    text += '\n';
  }
  text += fmt::format("{:>12} {:>8} {:>12}  feature\n", "gain", "splits", "cover");
  for (const auto& [feature, sums] : importance_of(model)) {
    text += fmt::format("{:>12.6g} {:>8} {:>12.6g}  {}\n", sums.gain, sums.splits, sums.cover, feature);
  }
  return printable(text);
}

}  // namespace

void run_inspect(const Invocation& invocation) {
  const Options& options = invocation.options;
  options.require("model");
  on_first_rank(invocation.world, [&] {
    const Model model = load_model(options.text("model"));
    invocation.console.print(options.is_on("json") ? as_json(model) : as_text(model));
  });
}

}  // namespace shardboost
