#include "dist/world.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <optional>

#include "dist/launcher.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// Hides the real launcher, if the tests run under one.
class Launch : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS",
                             "SLURM_NTASKS", "SLURM_STEP_NUM_TASKS"}) {
      if (const char* value = std::getenv(name)) saved_[name] = value;
      saved_.try_emplace(name);
      unsetenv(name);
    }
  }
  void TearDown() override {
    for (const auto& [name, value] : saved_) value ? setenv(name, value->c_str(), 1) : unsetenv(name);
  }

 private:
  std::map<const char*, std::optional<std::string>> saved_;
};

TEST_F(Launch, APlainProcessIsAWorldOfOne) {
  const std::unique_ptr<World> world = join_world();
  EXPECT_EQ(world->size(), 1);
  EXPECT_EQ(world->local_size(), 1);
  EXPECT_EQ(reduce_over_ranks(*world, 7, Reduction::sum), 7);
}

TEST_F(Launch, ABatchScriptIsNotALauncher) {
  setenv("SLURM_NTASKS", "8", 1);
  EXPECT_FALSE(find_launcher());
}

TEST_F(Launch, SrunWithPmixOffersMpi) {
  setenv("SLURM_STEP_NUM_TASKS", "4", 1);
  setenv("PMIX_RANK", "0", 1);
  const Launcher launcher = find_launcher().value();
  EXPECT_EQ(launcher.name, "srun");
  EXPECT_EQ(launcher.ranks, 4);
  EXPECT_TRUE(launcher.offers_mpi);
}

TEST_F(Launch, RanksThatCannotSeeEachOtherAreRefused) {
  setenv("SLURM_STEP_NUM_TASKS", "4", 1);
  try {
    join_world();
    FAIL() << "four lone jobs would have run";
  } catch (const InputError& error) {
    const std::string message = error.what();
    EXPECT_NE(message.find(built_with_mpi() ? "--mpi=pmix" : "lacks MPI"), std::string::npos) << message;
  }
}

}  // namespace
}  // namespace shardboost
