#include "run/spread_jobs.hpp"

#include <functional>

#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

std::vector<Model> gather_models_of_threads(Communicator& ranks, std::span<const Model> own) {
  std::vector<Model> all;
  for (const auto theirs : concatenate_over_ranks<std::span<const Model>>(ranks, {&own, 1}))
    all.insert(all.end(), theirs.begin(), theirs.end());
  ranks.allgather({});  // a rank's models must last until all have copied them
  return all;
}

std::vector<Model> gather_models_of_processes(Communicator& ranks, std::span<const Model> own) {
  std::string texts;
  for (const Model& model : own) (texts += model_to_json(model)) += '\0';
  std::vector<Model> all;
  for (const std::string& theirs : gather_text(ranks, texts)) {
    for (std::size_t at = 0; at < theirs.size(); at = theirs.find('\0', at) + 1)
      all.push_back(model_from_json(theirs.c_str() + at, "another rank's model"));
  }
  return all;
}

}  // namespace

SpreadJobs::SpreadJobs(Runner& runner) : trainer_(runner.trainer()) {
  Communicator& ranks = runner.cohort();
  if (ranks.size() == runner.group().size()) return;
  const auto gather = runner.world().is_one_process() ? gather_models_of_threads : gather_models_of_processes;
  trainer_.set_cohort(Cohort(ranks, runner.group().size(), trainer_.plan().capacity.jobs,
                             std::bind_front(gather, std::ref(ranks))));
}

}  // namespace shardboost
