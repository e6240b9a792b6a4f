#include "cli/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/json.hpp"
#include "dist/host_memory.hpp"
#include "run/units.hpp"

namespace shardboost {
namespace {

Json plan_as_json(const Plan& plan, const Summary& summary) {
  Json items = Json::array();
  for (const PlanItem& item : plan.items) items.push_back({{"purpose", item.purpose}, {"bytes", item.bytes}});
  Json groups = Json::array();
  for (const GroupPlan& group : summary.groups) {
    groups.push_back({{"bytes", group.bytes},
                      {"trials_at_once", group.trials},
                      {"jobs_at_once", group.jobs},
                      {"trees_at_once", group.trees}});
  }
  return {{"bytes", plan.bytes},
          {"paged_bytes", plan.paged_bytes},
          {"host_bytes", plan.host_bytes},
          {"sparse_features", plan.capacity.schema_features - plan.capacity.features},
          {"shards", summary.shards},
          {"trials_at_once", plan.trials_at_once},
          {"trees_at_once", plan.trees_at_once},
          {"items", items},
          {"groups", groups}};
}

Json results_as_json(const Summary& summary) {
  Json json = {{"metrics", Json::object()}};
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
  const Findings& findings = summary.findings;
  for (const auto& [name, score] : {std::pair("default_score", findings.default_score),
                                    std::pair("corrected_score", findings.corrected_score),
                                    std::pair("ensemble_score", findings.ensemble_score)}) {
    if (!std::isnan(score)) json[name] = score;
  }
  for (const auto& [trial, weight] : findings.ensemble)
    json["ensemble"].push_back({{"trial", trial}, {"weight", weight}});
  if (!summary.searched.empty()) json["cautions"] = findings.cautions;
  if (summary.busy_share) json["busy_share"] = *summary.busy_share;
  json["files"] = summary.files;
  return json;
}

double per_tree(std::int64_t amount, const Summary& summary) {
  return static_cast<double>(amount) / static_cast<double>(std::max<std::int64_t>(summary.trees, 1));
}

Json as_json(const Invocation& invocation, const Summary& summary) {
  const World& world = invocation.world;
  Json json = {{"command", invocation.command},
               {"rows", summary.rows},
               {"features", summary.features},
               {"ranks", world.is_one_process() ? 1 : world.size()},
               {"workers", world.size()},
               {"shards", summary.shards},
               {"device", summary.device},
               {"threads", invocation.threads},
               {"collectives", summary.collectives},
               {"seconds", invocation.clock.seconds()},
               {"memory",
                {{"planned_bytes", summary.memory.planned_bytes},
                 {"peak_bytes", summary.memory.peak_bytes},
                 {"allocations_after_start", summary.memory.allocations_after_start}}}};
  if (summary.peak_host_bytes != 0) json["memory"]["peak_host_bytes"] = summary.peak_host_bytes;
  if (summary.memory.planned_bytes != 0) json["memory"]["paged_bytes"] = summary.paged_bytes;
  json.update(results_as_json(summary));
  for (const Summary& part : summary.labels) json["labels"][part.label] = results_as_json(part);
  if (summary.plan) json["plan"] = plan_as_json(*summary.plan, summary);
  for (const StageTime& stage : summary.stages) {
    json["profile"][stage.name] = {{"seconds", stage.seconds}, {"calls", stage.calls}};
  }
  if (const std::optional<Traffic>& traffic = summary.traffic) {
    json["traffic"] = {{"bytes", traffic->bytes},
                       {"calls", traffic->calls},
                       {"trees", summary.trees},
                       {"bytes_per_tree", per_tree(traffic->bytes, summary)},
                       {"calls_per_tree", per_tree(traffic->calls, summary)}};
  }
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

std::string plan_as_text(const Plan& plan, const Summary& summary) {
  std::string text = line("placement", fmt::format("{}; each trial's rows over {}",
                                                   count_text(std::ssize(summary.groups), "group"),
                                                   count_text(summary.shards, "device")));
  for (std::size_t number = 0; number < summary.groups.size(); ++number) {
    const GroupPlan& group = summary.groups[number];
    text += line(
        fmt::format("  group {}", number),
        fmt::format("{}, {} and {} at once; {} per device", count_text(group.trials, "trial"),
                    count_text(group.jobs, "job"), count_text(group.trees, "tree"), bytes_text(group.bytes)));
  }
  text += line("memory per device", fmt::format("{} ({} bytes)", bytes_text(plan.bytes), plan.bytes));
  for (const PlanItem& item : plan.items)
    text += fmt::format("  {:>10}  {}\n", bytes_text(item.bytes), item.purpose);
  if (plan.paged_bytes > 0)
    text += line("streamed from host", bytes_text(plan.paged_bytes) + " of the binned table");
  if (const std::size_t sparse = plan.capacity.schema_features - plan.capacity.features; sparse > 0)
    text += line("stored sparsely", count_text(sparse, "feature"));
  text += line("host memory besides", bytes_text(plan.host_bytes) + " per device");
  return text;
}

std::string findings_as_text(const Findings& findings) {
  std::string text;
  const auto add = [&](std::string_view name, double score, std::string_view meaning) {
    if (!std::isnan(score)) text += line(name, fmt::format("{} {}", score_text(score), meaning));
  };
  add("  defaults", findings.default_score, "without a search");
  add("  corrected", findings.corrected_score, "allowing for the luck of the best trial");
  add("  ensemble", findings.ensemble_score, "from " + count_text(std::ssize(findings.ensemble), "trial"));
  for (const std::string& caution : findings.cautions) text += line("caution", caution);
  return text;
}

std::string results_as_text(const Summary& summary) {
  std::string text = summary.label.empty() ? "" : line("label", summary.label);
  for (const Setting& fact : summary.facts) text += line(replaced(fact.name, '_', ' '), to_text(fact.value));
  for (const Setting& searched : summary.searched)
    text += line("  " + searched.name, to_text(searched.value));
  for (const MetricScore& score : summary.scores) {
    text += score_line(score);
    if (&score == summary.scores.data()) text += findings_as_text(summary.findings);
  }
  if (summary.busy_share)
    text += line("devices busy", fmt::format("{:.0f}% of the time", 100 * *summary.busy_share));
  for (const std::string& file : summary.files) text += line("wrote", file);
  return text;
}

std::string as_text(const Invocation& invocation, const Summary& summary) {
  const World& world = invocation.world;
  std::string text =
      line("data", fmt::format("{}, {}", count_text(summary.rows, "row"),
                               count_text(static_cast<std::int64_t>(summary.features), "feature")));
  text += line("device", fmt::format("{}, {} of {}", summary.device,
                                     count_text(world.size(), world.is_one_process() ? "worker" : "rank"),
                                     count_text(invocation.threads, "thread")));
  if (summary.labels.empty()) text += results_as_text(summary);
  for (const Summary& part : summary.labels) text += results_as_text(part);
  if (summary.plan) return text + plan_as_text(*summary.plan, summary);

  if (summary.memory.peak_bytes != 0)
    text += line("memory", bytes_text(summary.memory.peak_bytes) + " per device");
  text += line("time", duration_text(invocation.clock.seconds()));
  for (const StageTime& stage : summary.stages) {
    text += line("  " + stage.name,
                 fmt::format("{:.4f} s in {}", stage.seconds, count_text(stage.calls, "call")));
  }
  if (const std::optional<Traffic>& traffic = summary.traffic) {
    text +=
        line("traffic", fmt::format("{} in {}; per tree {} in {:.1f}", bytes_text(traffic->bytes),
                                    count_text(traffic->calls, "collective"),
                                    bytes_text(static_cast<std::size_t>(per_tree(traffic->bytes, summary))),
                                    per_tree(traffic->calls, summary)));
  }
  return text;
}

}  // namespace

void Summary::add_resources(Runner& runner) {
  const Trainer& trainer = runner.trainer();
  const MemoryUse mine = trainer.memory();
  std::array most{static_cast<std::int64_t>(mine.planned_bytes), static_cast<std::int64_t>(mine.peak_bytes),
                  mine.allocations_after_start, static_cast<std::int64_t>(peak_resident_bytes())};
  runner.world().allreduce(most, Reduction::max);

  rows = runner.given_rows(false);
  features = runner.data().schema().features.size();
  device = runner.opened().backend->name();
  collectives = runner.opened().collectives;
  shards = runner.group().size();
  memory = {static_cast<std::size_t>(most[0]), static_cast<std::size_t>(most[1]), most[2]};
  peak_host_bytes = most[3];
  paged_bytes = trainer.plan().paged_bytes;
  if (const Profile& profile = runner.opened().backend->profile(); profile.enabled()) {
    stages = profile.stages();
    traffic = profile.traffic();
    trees = profile.trees();
  }
  if (!runner.spec().only_plans) return;
  const Plan& own = plan.emplace(trainer.plan());
  const GroupPlan of_group{own.bytes, own.trials_at_once, static_cast<int>(own.capacity.jobs),
                           own.trees_at_once};
  groups =
      concatenate_over_ranks<GroupPlan>(runner.world(), {&of_group, runner.group().rank() == 0 ? 1U : 0U});
}

void print_summary(const Invocation& invocation, const Summary& summary) {
  invocation.console.print(invocation.options.is_on("json") ? json_text(as_json(invocation, summary))
                                                            : printable(as_text(invocation, summary)));
}

}  // namespace shardboost
