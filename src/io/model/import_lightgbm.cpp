#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "core/data/levels.hpp"
#include "core/model/forest.hpp"
#include "core/params/words.hpp"
#include "io/limits.hpp"
#include "io/model/import.hpp"
#include "io/model/json_reader.hpp"
#include "io/model/lightgbm_format.hpp"
#include "io/text/numbers.hpp"

namespace shardboost {
namespace {

constexpr std::int64_t kLargestInt = std::numeric_limits<std::int32_t>::max();

// The KEY=VALUE lines of the header or of a tree. Its readers throw InputError unless a value is what they
// ask for.
struct LightgbmBlock {
  std::map<std::string_view, std::string_view> values;

  [[nodiscard]] std::string_view text(std::string_view key) const {
    return values.contains(key) ? values.at(key) : "";
  }

  [[nodiscard]] std::vector<double> reals(std::string_view key, std::size_t count,
                                          bool may_lack = false) const {
    std::vector<double> numbers;
    for (const std::string_view word : split(text(key))) {
      const std::optional<double> number = parse_plain_number(word);
      if (!number) throw InputError(fmt::format("{} holds {} where a number is expected", key, shown(word)));
      numbers.push_back(*number);
    }
    if (numbers.empty() && may_lack) numbers.resize(count);
    if (numbers.size() != count)
      throw InputError(fmt::format("{} has {} values where {} are expected", key, numbers.size(), count));
    return numbers;
  }

  [[nodiscard]] std::vector<std::int64_t> integers(std::string_view key, std::size_t count,
                                                   std::int64_t lowest, std::int64_t highest,
                                                   bool may_lack = false) const {
    std::vector<std::int64_t> numbers;
    for (const double real : reals(key, count, may_lack)) {
      const std::optional<std::int64_t> number = as_integer(real);
      if (!number || *number < lowest || *number > highest)
        throw InputError(fmt::format("{} holds {} where a whole number from {} to {} is expected", key, real,
                                     lowest, highest));
      numbers.push_back(*number);
    }
    return numbers;
  }

  [[nodiscard]] std::int64_t integer(std::string_view key, std::int64_t lowest, std::int64_t highest) const {
    return integers(key, 1, lowest, highest).front();
  }
};

struct LightgbmFile {
  LightgbmBlock header;
  std::vector<LightgbmBlock> trees;
  LightgbmBlock parameters;
  std::string_view frame_categories;  // JSON
};

LightgbmFile split_lightgbm_file(std::string_view text) {
  constexpr std::string_view kFrameCategories = "pandas_categorical:";
  LightgbmFile file;
  bool has_ended = false;
  for_each_line(text, [&](std::string_view line) {
    line = trimmed(line);
    has_ended = has_ended || line == "end of trees";
    if (!has_ended) {
      if (line.starts_with("Tree=")) file.trees.emplace_back();
      const std::size_t mark = std::min(line.find('='), line.size());
      (file.trees.empty() ? file.header : file.trees.back()).values[line.substr(0, mark)] =
          line.substr(std::min(mark + 1, line.size()));
    } else if (const std::size_t colon = line.find(':');
               line.starts_with('[') && line.ends_with(']') && colon < line.size()) {
      file.parameters.values[line.substr(1, colon - 1)] =
          trimmed(line.substr(colon + 1, line.size() - colon - 2));
    } else if (line.starts_with(kFrameCategories)) {
      file.frame_categories = line.substr(kFrameCategories.size());
    } else if (line == "parameters:" || line == "end of parameters") {
      file.parameters.values[line];
    }
  });
  // The categories come last, and without them a data frame would be misread.
  const auto& marks = file.parameters.values;
  if (!has_ended || marks.contains("parameters:") != marks.contains("end of parameters"))
    throw InputError("LightGBM's model file is cut short; copy or save it again");
  return file;
}

// Also gives what its margins are multiplied by on their way to the link.
std::pair<Settings, double> lightgbm_params(const LightgbmFile& file) {
  const std::vector<std::string_view> words = split(file.header.text("objective"));
  const std::string name(words.empty() ? "custom" : words.front());
  double slope = 1;
  for (const std::string_view word : words) {
    if (is_one_of(word, "sqrt cross_entropy_lambda xentlambda"))
      throw InputError(fmt::format("LightGBM's {} changes predictions in a way that no objective here does",
                                   word == "sqrt" ? "reg_sqrt" : word));
    if (word.starts_with("sigmoid:"))
      slope = parse_plain_number(word.substr(word.find(':') + 1)).value_or(NAN);
  }
  // These predict as ours do, although they train otherwise.
  const std::map<std::string, std::string> alike = {
      {"multiclassova", "binary"}, {"fair", "pseudo_huber"}, {"rank_xendcg", "lambdarank"}};
  Settings settings = {{"objective", alike.contains(name) ? alike.at(name) : name}};
  if (file.header.values.contains("average_output")) settings.push_back({"boosting", "rf"});
  const auto copy = [&](std::string_view theirs, const char* ours) {
    if (!file.parameters.text(theirs).empty())
      settings.push_back({ours, std::string(file.parameters.text(theirs))});
  };
  if (is_one_of(name, "quantile huber")) copy("alpha", name == "huber" ? "huber_delta" : "quantile");
  if (name == "tweedie") copy("tweedie_variance_power", "tweedie_variance_power");
  return {settings, slope};
}

// A tree whose splits still have LightGBM's thresholds and numbers of levels.
struct LightgbmTree {
  std::vector<ImportedNode> nodes;  // the splits, then the leaves
  std::vector<std::int64_t> decisions;
  std::vector<std::vector<std::int64_t>> listed;  // by split
};

std::vector<std::vector<std::int64_t>> read_bit_sets(const LightgbmBlock& block) {
  const std::int64_t count = block.integer("num_cat", 0, kLargestInt);
  if (count == 0) return {};
  const auto bounds = block.integers("cat_boundaries", count + 1, 0, kLargestInt);
  if (!std::ranges::is_sorted(bounds)) throw InputError("cat_boundaries do not ascend");
  const auto words =
      block.integers("cat_threshold", bounds.back(), 0, std::numeric_limits<std::uint32_t>::max());
  std::vector<std::vector<std::int64_t>> sets(count);
  for (std::int64_t set = 0; set < count; ++set) {
    for (std::int64_t bit = 0; bit < lightgbm::kWordBits * (bounds[set + 1] - bounds[set]); ++bit) {
      if ((words[bounds[set] + bit / lightgbm::kWordBits] >> bit % lightgbm::kWordBits & 1) != 0)
        sets[set].push_back(bit);
    }
  }
  return sets;
}

LightgbmTree read_lightgbm_tree(const LightgbmBlock& block, std::int64_t features) {
  const std::int64_t leaves = block.integer("num_leaves", 1, kLargestInt);
  const std::int64_t splits = leaves - 1;
  const auto values = block.reals("leaf_value", leaves);
  const auto thresholds = block.reals("threshold", splits);
  const auto gains = block.reals("split_gain", splits, true);
  const auto tested = block.integers("split_feature", splits, 0, features - 1);
  const auto lefts = block.integers("left_child", splits, -leaves, splits - 1);
  const auto rights = block.integers("right_child", splits, -leaves, splits - 1);
  auto covers = block.reals("internal_weight", splits, true);
  auto counts = block.integers("internal_count", splits, 0, kLargestInt, true);
  std::ranges::copy(block.reals("leaf_weight", leaves, true), std::back_inserter(covers));
  std::ranges::copy(block.integers("leaf_count", leaves, 0, kLargestInt, true), std::back_inserter(counts));
  const auto sets = read_bit_sets(block);

  LightgbmTree tree{{}, block.integers("decision_type", splits, 0, 11, true), {}};
  const auto place_of = [&](std::int64_t child) { return child < 0 ? splits + ~child : child; };
  for (std::int64_t i = 0; i < splits + leaves; ++i) {
    ImportedNode& own = tree.nodes.emplace_back(ImportedNode{
        {.value = i < splits ? thresholds[i] : values[i - splits], .cover = covers[i], .rows = counts[i]}});
    if (i >= splits) continue;
    own.node.gain = gains[i];
    own.node.feature = tested[i];
    own.left = place_of(lefts[i]);
    own.right = place_of(rights[i]);
    tree.listed.emplace_back();
    if ((tree.decisions[i] & lightgbm::kByCategory) == 0) continue;
    const std::int64_t set = as_integer(thresholds[i]).value_or(-1);
    if (set < 0 || set >= std::ssize(sets))
      throw InputError(fmt::format("split {} names a set of categories that it lacks", i));
    tree.listed.back() = sets[set];
  }
  return tree;
}

// What the file shows of one feature.
struct LightgbmFeature {
  bool is_category = false;
  ImportedLevels levels{};
  std::optional<double> highest{};  // if all its values may be the codes of an ordered category
  bool is_idle = false;             // it has no range and no split

  // How well it fits a list of so many categories; negative if it cannot have them.
  [[nodiscard]] int fit(std::int64_t categories) const {
    if (!is_category && !highest) return is_idle ? 0 : -1;
    const double last = !is_category             ? *highest
                        : levels.numbers.empty() ? -1
                                                 : static_cast<double>(*levels.numbers.rbegin());
    if (last >= static_cast<double>(categories)) return -1;
    return (is_category ? 4 : 2) + (last + 1 == static_cast<double>(categories) ? 1 : 0);
  }
};

std::vector<LightgbmFeature> survey_features(const LightgbmFile& file, std::span<const LightgbmTree> trees,
                                             std::size_t count) {
  std::vector<LightgbmFeature> features(count);
  const std::vector<std::string_view> infos = split(file.header.text("feature_infos"));
  if (infos.size() != count)
    throw InputError(fmt::format("feature_infos has {} values where {} are expected", infos.size(), count));
  for (std::size_t i = 0; i < count; ++i) {
    const bool is_range = infos[i].starts_with('[');
    features[i].is_idle = infos[i] == "none";
    features[i].is_category = !is_range && !features[i].is_idle;
    std::set<std::int64_t> numbers;
    for (const std::string_view word :
         split(is_range ? infos[i].substr(1, infos[i].size() - 2) : infos[i], ':'))
      numbers.insert(as_integer(std::string(word)).value_or(-1));
    if (is_range && !numbers.empty() && *numbers.begin() >= 0) features[i].highest = *numbers.rbegin();
    if (!is_range) features[i].levels.numbers.insert(numbers.lower_bound(0), numbers.end());
  }
  for (const std::string_view word : split(file.parameters.text("categorical_feature"), ',')) {
    const std::int64_t place = as_integer(std::string(word)).value_or(-1);
    if (place >= 0 && place < std::ssize(features) && features[place].is_idle)
      features[place].is_category = true;
  }
  for (const LightgbmTree& tree : trees) {
    for (std::size_t i = 0; i < tree.decisions.size(); ++i) {
      LightgbmFeature& feature = features[tree.nodes[i].node.feature];
      feature.is_idle = false;
      feature.is_category = feature.is_category || (tree.decisions[i] & lightgbm::kByCategory) != 0;
      feature.levels.numbers.insert(tree.listed[i].begin(), tree.listed[i].end());
    }
  }
  return features;
}

FeatureType type_of_categories(const json_reader::Json& list) {
  FeatureType type;
  for (const json_reader::Json& level : list) {
    type.levels.push_back(canonical_level(level.is_string() ? level.get<std::string>() : level.dump()));
    type.frame_dtype = level.is_string()         ? "str"
                       : level.is_boolean()      ? "bool"
                       : level.is_number_float() ? "float64"
                                                 : "int64";
  }
  return type;
}

// The file lists the categories of a data frame's columns in their order, but not which columns they were.
// Those that were ordered count as numbers. So each list goes to a feature by the alignment that fits best.
void name_levels(std::string_view json, std::span<LightgbmFeature> features) {
  const json_reader::Json lists = json.empty() ? json_reader::Json() : json_reader::parse_json(json);
  if (lists.empty()) return;
  if (!lists.is_array() || lists.size() > features.size() ||
      !std::all_of(lists.begin(), lists.end(), std::mem_fn(&json_reader::Json::is_array)))
    throw InputError("pandas_categorical is not a list for each categorical column");
  struct Alignment {
    std::int64_t fit = -1;
    bool is_tied = false;
    bool takes_last = false;
  };
  // [lists placed][features passed over]
  const std::size_t spare = features.size() - lists.size();
  std::vector<std::vector<Alignment>> best(lists.size() + 1, std::vector<Alignment>(spare + 1));
  best[0].assign(spare + 1, {0});
  for (std::size_t list = 0; list < lists.size(); ++list) {
    for (std::size_t passed = 0; passed <= spare; ++passed) {
      Alignment& own = best[list + 1][passed];
      if (passed > 0) own = {best[list + 1][passed - 1].fit, best[list + 1][passed - 1].is_tied};
      const Alignment before = best[list][passed];
      const int fit = features[list + passed].fit(std::ssize(lists[list]));
      if (fit < 0 || before.fit < 0 || before.fit + fit < own.fit) continue;
      own = {before.fit + fit, before.is_tied || before.fit + fit == own.fit, true};
    }
  }
  if (best.back().back().fit < 0 || best.back().back().is_tied) {
    throw InputError(
        "the file does not show which features its pandas_categorical lists are for; delete that line, "
        "which is the last, and give those columns as their codes");
  }
  for (std::size_t list = lists.size(), passed = spare; list > 0; --list) {
    while (!best[list][passed].takes_last) --passed;
    LightgbmFeature& feature = features[list - 1 + passed];
    feature.levels.named = type_of_categories(lists[list - 1]);
    feature.levels.named->ordered = !feature.is_category;
  }
}

// Turns each split into one that sends every value the same way.
class SplitTranslator {
 public:
  SplitTranslator(const Schema& schema, std::span<const LightgbmFeature> features)
      : schema_(schema), features_(features) {}

  void translate(ImportedNode& own, std::int64_t decision, std::span<const std::int64_t> listed) {
    TreeNode& node = own.node;
    if ((decision & lightgbm::kByCategory) != 0) {
      node.kind = SplitKind::levels;
      own.levels = features_[node.feature].levels.codes_of(listed, schema_.types[node.feature]);
      return;
    }
    if (features_[node.feature].is_category) throw InputError("a categorical feature is split as a number");
    // It takes the tiniest values for zero.
    if (node.value >= -kLargestZero && node.value < kLargestZero)
      node.value = node.value >= 0 ? kLargestZero : std::nextafter(-kLargestZero, -1);
    const bool takes_zero = (decision & lightgbm::kZeroIsMissing) != 0;
    const bool has_default = takes_zero || (decision & lightgbm::kNanIsMissing) != 0;
    const bool missing_left = has_default ? (decision & lightgbm::kDefaultLeft) != 0 : node.value >= 0;
    node.missing_left = missing_left ? 1 : 0;
    if (!schema_.is_category(node.feature)) {
      if (missing_left != (node.value >= 0)) (takes_zero ? moves_zeros_ : parts_zeros_from_missing_) = true;
      if (moves_zeros_ && parts_zeros_from_missing_)
        throw InputError(
            "only some of its trees were trained with zero_as_missing, which holds for a whole model here");
      return;
    }
    node.kind = SplitKind::levels;
    for (std::size_t code = 0; code < schema_.types[node.feature].codes(); ++code) {
      if (code == 0 && takes_zero ? missing_left : static_cast<double>(code) <= node.value)
        own.levels.push_back(code);
    }
  }

  [[nodiscard]] bool needs_zero_as_missing() const { return moves_zeros_; }
  [[nodiscard]] bool allows_zero_as_missing() const { return !parts_zeros_from_missing_; }

 private:
  const Schema& schema_;
  std::span<const LightgbmFeature> features_;
  bool moves_zeros_ = false;
  bool parts_zeros_from_missing_ = false;
};

// Empty if LightGBM made them up.
std::vector<std::string> lightgbm_feature_names(const LightgbmBlock& header) {
  std::vector<std::string> names;
  bool made_up = true;
  for (const std::string_view name : split(header.text("feature_names"))) {
    made_up = made_up && name == fmt::format("Column_{}", names.size());
    names.push_back(as_utf8(name));
  }
  return made_up ? std::vector<std::string>() : names;
}

template <class Work>
void for_each_lightgbm_tree(std::size_t count, Work work) {
  for (std::size_t tree = 0; tree < count; ++tree) {
    try {
      work(tree);
    } catch (const InputError& error) {
      throw InputError(fmt::format("LightGBM's tree {} cannot be read: {}", tree, error.what()));
    }
  }
}

}  // namespace

std::optional<ImportedModel> import_lightgbm(std::string_view text) {
  text = text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (!text.starts_with("tree") || trimmed(text.substr(0, line_end(text, 0))) != "tree") return std::nullopt;
  const LightgbmFile file = split_lightgbm_file(text);
  const std::int64_t count = file.header.integer("max_feature_idx", 0, kMostFeatureColumns - 1) + 1;
  const std::int64_t outputs = file.header.integer(
      file.header.values.contains("num_tree_per_iteration") ? "num_tree_per_iteration" : "num_class", 1,
      kMostClasses);
  const std::size_t promised = split(file.header.text("tree_sizes")).size();
  if (promised != 0 && promised != file.trees.size())
    throw InputError(fmt::format("it is damaged: tree_sizes lists {} trees, and there are {}", promised,
                                 file.trees.size()));

  std::vector<LightgbmTree> trees;
  for_each_lightgbm_tree(file.trees.size(), [&](std::size_t tree) {
    if (file.trees[tree].text("is_linear") == "1")
      throw InputError("it has linear leaves (linear_tree), which are not supported");
    trees.push_back(read_lightgbm_tree(file.trees[tree], count));
  });
  std::vector<LightgbmFeature> features = survey_features(file, trees, count);
  name_levels(file.frame_categories, features);

  const auto [params, slope] = lightgbm_params(file);
  Model model = empty_import(params, outputs, count, lightgbm_feature_names(file.header));
  for (const LightgbmFeature& feature : features) {
    const std::string& name = model.schema.features[model.schema.types.size()];
    model.schema.types.push_back(feature.is_category || feature.levels.named ? feature.levels.type(name)
                                                                             : FeatureType());
  }
  const double rounds = static_cast<double>(trees.size()) / static_cast<double>(outputs);
  SplitTranslator translator(model.schema, features);
  for_each_lightgbm_tree(
      trees.size(),
      [&, scale = model.params.boosting == Boosting::rf ? slope / rounds : slope](std::size_t index) {
        LightgbmTree& tree = trees[index];
        for (std::size_t i = 0; i < tree.decisions.size(); ++i)
          translator.translate(tree.nodes[i], tree.decisions[i], tree.listed[i]);
        scale_leaves(model.trees.emplace_back(link_tree(std::move(tree.nodes))), scale);
      });
  model.params.zero_as_missing =
      translator.needs_zero_as_missing() ||
      (translator.allows_zero_as_missing() && file.parameters.text("zero_as_missing") == "1" &&
       file.parameters.text("use_missing") != "0");
  finish_import(model);
  return ImportedModel{std::move(model)};
}

}  // namespace shardboost
