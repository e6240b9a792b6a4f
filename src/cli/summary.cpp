#include "cli/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/json.hpp"
#include "cli/units.hpp"
#include "core/params/convert.hpp"

namespace shardboost {
namespace {

Json plan_as_json(const Plan& plan, int ranks) {
  Json items = Json::array();
  for (const PlanItem& item : plan.items) items.push_back({{"purpose", item.purpose}, {"bytes", item.bytes}});
  return {{"bytes", plan.bytes},
          {"shards", ranks},
          {"trials_at_once", plan.trials_at_once},
          {"trees_at_once", plan.trees_at_once},
          {"items", items}};
}

Json as_json(const Invocation& invocation, const Summary& summary) {
  Json json = {{"command", invocation.command},
               {"rows", summary.rows},
               {"features", summary.features},
               {"ranks", invocation.world.size()},
               {"device", summary.device},
               {"threads", invocation.threads},
               {"collectives", summary.collectives},
               {"seconds", invocation.clock.seconds()},
               {"metrics", Json::object()},
               {"memory",
                {{"planned_bytes", summary.memory.planned_bytes},
                 {"peak_bytes", summary.memory.peak_bytes},
                 {"allocations_after_start", summary.memory.allocations_after_start}}}};
  json.update(json_object(summary.facts));
  for (const MetricScore& score : summary.scores) {
    const std::string name(name_of(score.metric));
    json["metrics"][name] = score.mean;
    if (score.folds.size() == 1) continue;
    json["metrics_std"][name] = score.deviation;
    json["fold_metrics"][name] = score.folds;
  }
  if (!summary.params.empty()) json["params"] = json_object(summary.params);
  if (!summary.searched.empty()) json["best_params"] = json_object(summary.searched);
  if (summary.plan) json["plan"] = plan_as_json(*summary.plan, invocation.world.size());
  for (const StageTime& stage : summary.stages) {
    json["profile"][stage.name] = {{"seconds", stage.seconds}, {"calls", stage.calls}};
  }
  json["files"] = summary.files;
  return json;
}

std::string line(std::string_view name, std::string_view value) {
  return fmt::format("{:<20} {}\n", name, value);
}

std::string score_line(const MetricScore& score) {
  std::string text = score_text(score.mean);
  if (score.folds.size() > 1 && !std::isnan(score.mean)) {
    const auto defined = std::ranges::count_if(score.folds, [](double value) { return !std::isnan(value); });
    text += fmt::format(" +/- {:.2g} over {}", score.deviation, count_text(defined, "fold"));
    if (defined < std::ssize(score.folds))
      text += fmt::format("; undefined on {}", std::ssize(score.folds) - defined);
  }
  return line(name_of(score.metric), text);
}

std::string plan_as_text(const Plan& plan, int ranks) {
  std::string text =
      line("placement",
           fmt::format("each trial's rows over {}; {} and {} at once", count_text(ranks, "device"),
                       count_text(plan.trials_at_once, "trial"), count_text(plan.trees_at_once, "tree")));
  text += line("memory per device", fmt::format("{} ({} bytes)", bytes_text(plan.bytes), plan.bytes));
  for (const PlanItem& item : plan.items)
    text += fmt::format("  {:>10}  {}\n", bytes_text(item.bytes), item.purpose);
  return text;
}

std::string as_text(const Invocation& invocation, const Summary& summary) {
  const int ranks = invocation.world.size();
  std::string text =
      line("data", fmt::format("{}, {}", count_text(summary.rows, "row"),
                               count_text(static_cast<std::int64_t>(summary.features), "feature")));
  text += line("device", fmt::format("{}, {} of {}", summary.device, count_text(ranks, "rank"),
                                     count_text(invocation.threads, "thread")));
  for (const Setting& fact : summary.facts) text += line(replaced(fact.name, '_', ' '), to_text(fact.value));
  if (summary.plan) return text + plan_as_text(*summary.plan, ranks);

  for (const Setting& searched : summary.searched)
    text += line("  " + searched.name, to_text(searched.value));
  for (const MetricScore& score : summary.scores) text += score_line(score);
  if (summary.memory.peak_bytes != 0)
    text += line("memory", bytes_text(summary.memory.peak_bytes) + " per device");
  text += line("time", duration_text(invocation.clock.seconds()));
  for (const StageTime& stage : summary.stages) {
    text += line("  " + stage.name,
                 fmt::format("{:.4f} s in {}", stage.seconds, count_text(stage.calls, "call")));
  }
  for (const std::string& file : summary.files) text += line("wrote", file);
  return text;
}

}  // namespace

void Summary::add_trial(const Params& trained_with, const TrialResult& result) {
  facts.push_back({"rounds", std::int64_t{result.rounds_run}});
  facts.push_back({"best_round", std::int64_t{result.best_round}});
  params = settings_of(trained_with);
  scores = result.scores;
}

void print_summary(const Invocation& invocation, const Summary& summary) {
  invocation.console.print(invocation.options.is_on("json") ? json_text(as_json(invocation, summary))
                                                            : printable(as_text(invocation, summary)));
}

}  // namespace shardboost
