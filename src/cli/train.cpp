#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/destinations.hpp"
#include "cli/lone_trial.hpp"
#include "cli/signals.hpp"
#include "core/params/convert.hpp"
#include "search/data_identity.hpp"
#include "search/stored_rules.hpp"
#include "shardboost/error.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

constexpr std::string_view kTrainingStem = "train";

// The trial of `train`, and its checkpoint if there is to be one.
class Training {
 public:
  Training(const Invocation& invocation, Workbench& workbench, const Params& params)
      : invocation_(invocation),
        workbench_(workbench),
        request_{.params = params, .rows = TrialRows::all, .keep_models = true},
        folder_(invocation.options.text("checkpoint")) {}

  void run() {
    if (invocation_.options.find("checkpoint") == nullptr)
      return finish(train_alone(invocation_.console, workbench_, request_));

    Identity identity = workbench_.identity();
    identity.merge(identity_of_labels(workbench_.data(0), {}));
    identity.merge(identity_of_validation(workbench_.data(0)));
    const CheckpointSpec spec = workbench_.checkpoint_spec(0, std::move(identity));
    Checkpoints checkpoints(spec, folder_, std::string(kTrainingStem));
    const auto go_on = [&](const TrialResult& running) {
      rounds_run_ = running.rounds_run;
      stop_ = static_cast<int>(reduce_over_ranks(invocation_.world, stop_status(), Reduction::max));
      return stop_ == 0;
    };
    const std::optional<TrialResult> result =
        train_alone(invocation_.console, workbench_, {request_, load(checkpoints)}, go_on, &checkpoints);
    if (result) return finish(*result);

    Summary summary = summary_so_far();
    summary.facts.push_back({"rounds", std::int64_t{rounds_run_}});
    summary.files = {checkpoint_path()};
    print_summary(invocation_, summary);
    invocation_.console.warn("stopped with work left; the same command resumes");
    throw Stopped{stop_};
  }

 private:
  [[nodiscard]] std::string checkpoint_path() const {
    return std::filesystem::path(invocation_.options.text("checkpoint")) / checkpoint_name(kTrainingStem, 0);
  }

  std::optional<Checkpoint> load(Checkpoints& checkpoints) {
    std::optional<Checkpoint> saved;
    try {
      saved = checkpoints.load(request_);
    } catch (const InputError& fault) {
      throw InputError(fmt::format("{} {}. To start afresh, delete it or give another --checkpoint",
                                   checkpoint_path(), fault.what()));
    }
    resumed_rounds_ = saved ? saved->snapshot.progress.rounds_run : 0;
    if (saved) invocation_.console.note(fmt::format("resuming after round {}", *resumed_rounds_));
    return saved;
  }

  [[nodiscard]] Summary summary_so_far() const {
    Summary summary = workbench_.summary();
    if (resumed_rounds_) summary.facts.push_back({"resumed_rounds", *resumed_rounds_});
    return summary;
  }

  void finish(const TrialResult& result) {
    const std::string path = invocation_.options.text("model");
    on_first_rank(invocation_.world, [&] {
      save_model(result.models.front(), path);
      if (resumed_rounds_) folder_.remove(checkpoint_name(kTrainingStem, 0));
    });
    Summary summary = summary_so_far();
    summary.add_trial(request_.params, result);
    summary.files = {path};
    print_summary(invocation_, summary);
  }

  const Invocation& invocation_;
  Workbench& workbench_;
  TrialRequest request_;
  CheckpointFolder folder_;
  std::optional<std::int64_t> resumed_rounds_;  // set under --checkpoint
  int rounds_run_ = 0;
  int stop_ = 0;
};

void prepare_to_stop(const Invocation& invocation) {
  const Options& options = invocation.options;
  if (options.find("checkpoint") != nullptr) {
    check_output_folder(invocation, std::vector{checkpoint_name(kTrainingStem, 0)}, {}, "checkpoint");
    return stop_gently(invocation.seconds_left());
  }
  // A config may hold these for a sweep.
  for (const std::string_view flag : {"time-limit", "checkpoint-every"}) {
    if (const Setting* given = options.find(flag); given != nullptr && given->origin.empty())
      refuse(*given, fmt::format("--{} needs a place to save the training; give --checkpoint DIR", flag));
  }
}

}  // namespace

void run_train(const Invocation& invocation) {
  const Options& options = invocation.options;
  Params params = fixed_params(invocation);
  if (options.find("checkpoint") != nullptr) {
    const auto checkpoint =
        std::filesystem::path(options.text("checkpoint")) / checkpoint_name(kTrainingStem, 0);
    params = normalized(params_from(with_stored_rules(invocation.world, options.settings, checkpoint)));
  }
  options.require("data");
  if (params.early_stopping != 0 && options.find("valid") == nullptr) {
    throw InputError("early_stopping needs rows to score; give --valid FILE, or --early-stopping 0");
  }
  if (!options.is_on("plan")) {
    check_output_file(invocation, "model");
    prepare_to_stop(invocation);
  }

  Workbench workbench(invocation, workload_of(params));
  if (options.is_on("plan")) return print_summary(invocation, workbench.summary());
  Training(invocation, workbench, params).run();
}

}  // namespace shardboost
