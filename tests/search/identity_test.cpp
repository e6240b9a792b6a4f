#include "search/identity.hpp"

#include <gtest/gtest.h>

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
  for (const auto& [name, value] : now) EXPECT_EQ(differences(lacking(now, name), now), "");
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

}  // namespace
}  // namespace shardboost
