#include <gtest/gtest.h>

#include <functional>

#include "run/store/identity.hpp"

namespace shardboost {
namespace {

Identity lacking(Identity identity, const std::string& name) {
  EXPECT_EQ(identity.erase(name), 1) << name;
  return identity;
}

Identity identity_of_search(const SearchSpec& spec) {
  const Space space({}, {{"max_leaves", Interval{.low = 2, .high = 9}}});
  return identity_of(Strategy(space, spec));
}

TEST(StoredIdentity, MayLackAnyParameterThatIsAtItsDefault) {
  const Identity now = identity_of(Params());
  for (const auto& [name, value] : now)
    EXPECT_EQ(differences(lacking(now, name), now),
              name == "rules_version" ? "rules_version was 1 and is now 2" : "");
}

TEST(StoredIdentity, MayLackASettingOfTheSearchThatIsAtItsDefault) {
  const Identity now = identity_of_search({.pruner = {PrunerKind::asha}});
  for (const char* name : {"sampler", "the search's seed", "lookahead", "first_rung", "reduction"})
    EXPECT_EQ(differences(lacking(now, name), now), "");
}

TEST(StoredIdentity, MayLackAColumnThatIsAbsent) {
  EXPECT_EQ(differences({}, {{"the data's colours", digest_text(0)}}), "");
  EXPECT_EQ(differences({}, {{"the data's colours", digest_text(1)}}), "the data's colours changed");
}

TEST(StoredIdentity, DiffersFromAJobThatSetsWhatItLacks) {
  const Identity training = identity_of(Params{.reg_alpha = 2});
  EXPECT_EQ(differences(lacking(training, "reg_alpha"), training), "reg_alpha was unset and is now 2");
  const Identity search = identity_of_search({.sampler = SamplerKind::tpe, .lookahead = 2});
  EXPECT_EQ(differences(lacking(search, "lookahead"), search), "lookahead was unset and is now 2");
}

TEST(StoredIdentity, DiffersFromAJobThatLeavesWhatItSetAtTheDefault) {
  EXPECT_EQ(differences(identity_of(Params{.reg_alpha = 2}), identity_of(Params())),
            "reg_alpha was 2 and is now 0");
  EXPECT_EQ(differences({{"a_later_parameter", "2"}}, {}), "a_later_parameter was 2 and is now unset");
}

TEST(StoredIdentity, KnowsAnInitialModelByWhatItLearnedAndNotByItsParameters) {
  Model model;
  model.schema.features = {"a", "b"};
  model.base_margins = {0.5};
  Tree& tree = model.trees.emplace_back();
  tree.nodes.resize(3);
  tree.nodes[0].left = 1;
  tree.nodes[0].kind = SplitKind::levels;
  tree.nodes[2].value = 1;
  tree.level_sets = {{0, 2}};
  const auto is_told_apart = [&](const std::function<void(Model&)>& change) {
    Model other = model;
    change(other);
    return identity_of_initial_model(other) != identity_of_initial_model(model);
  };
  EXPECT_FALSE(is_told_apart([](Model& other) { other.params.reg_alpha = 2; }));
  EXPECT_TRUE(is_told_apart([](Model& other) { other.schema.features = {"b", "a"}; }));
  EXPECT_TRUE(is_told_apart([](Model& other) { other.base_margins = {0}; }));
  EXPECT_TRUE(is_told_apart([](Model& other) { other.trees[0].nodes[0].feature = 1; }));
  EXPECT_TRUE(is_told_apart([](Model& other) { other.trees[0].nodes[2].value = 2; }));
  EXPECT_TRUE(is_told_apart([](Model& other) { other.trees[0].level_sets = {{0, 1}}; }));
  EXPECT_EQ(identity_of_initial_model(model).at("the initial model"), "#3b4658fcb6faa9a9")
      << "stored files hold it";
}

}  // namespace
}  // namespace shardboost
