#include "run/store/encoding.hpp"

#include <fmt/core.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "core/params/choices.hpp"
#include "core/params/wording.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

using Json = nlohmann::ordered_json;

std::string text_of(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

double real_from(const Json& json) {
  return json.is_null() ? std::numeric_limits<double>::quiet_NaN() : json.get<double>();
}

std::vector<double> reals_from(const Json& json) {
  std::vector<double> values;
  for (const Json& item : json) values.push_back(real_from(item));
  return values;
}

Json json_of(const ParamValue& value) {
  return std::visit([](const auto& each) { return Json(each); }, value);
}

ParamValue value_from(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  return json.get<std::vector<std::string>>();
}

Point point_from(const Json& json) {
  Point point;
  for (const Json& item : json) point.push_back(value_from(item));
  return point;
}

Metric metric_from(const Json& json) { return parse_metrics({"metric", json.get<std::string>()}).at(0); }

TrialState state_from(const Json& json) {
  for (const TrialState state : {TrialState::complete, TrialState::pruned, TrialState::failed}) {
    if (json.get<std::string>() == name_of(state)) return state;
  }
  throw InputError("unknown state");
}

TrialRecord record_from(const Json& json) {
  TrialRecord record{
      .number = json.at("trial"),
      .point = point_from(json.at("params")),
      .state = state_from(json.at("state")),
      .failure = json.value("failure", ""),
      .rounds_run = json.at("rounds"),
      .best_round = json.at("best_round"),
      .rung_scores = reals_from(json.at("rung_scores")),
      .curve_rounds = json.at("curve_rounds").get<std::vector<int>>(),
      .curve = reals_from(json.at("curve")),
      .run = {json.at("device"), json.at("started"), json.at("finished"), json.at("device_bytes"),
              json.at("host_bytes"), json.value("resumed_rounds", 0)}};
  for (const Json& score : json.at("scores")) {
    record.scores.push_back({metric_from(score.at("metric")), reals_from(score.at("folds")),
                             real_from(score.at("mean")), real_from(score.at("std"))});
  }
  return record;
}

Json json_of_findings(const Findings& findings) {
  return {{"default_score", findings.default_score},
          {"corrected_score", findings.corrected_score},
          {"ensemble_score", findings.ensemble_score},
          {"ensemble", findings.ensemble},
          {"cautions", findings.cautions}};
}

Findings findings_from(const Json& json) {
  Findings findings{real_from(json.at("default_score")), real_from(json.at("corrected_score")),
                    real_from(json.at("ensemble_score"))};
  json.at("ensemble").get_to(findings.ensemble);
  json.at("cautions").get_to(findings.cautions);
  return findings;
}

}  // namespace

std::string encode(const Findings& findings) { return text_of(json_of_findings(findings)); }

Findings decode_findings(std::string_view text) { return findings_from(Json::parse(text)); }

std::string encode(const WorkerMessage& message) {
  Json json = {{"dismissed", message.dismissed},
               {"has_checkpoint", message.has_checkpoint},
               {"stop_status", message.stop_status}};
  if (message.order) {
    json["trial"] = message.order->number;
    json["limits"] = message.order->limits;
    for (const ParamValue& value : message.order->point) json["point"].push_back(json_of(value));
  }
  return text_of(json);
}

WorkerMessage decode_worker_message(std::string_view text) {
  Json json = Json::parse(text);
  WorkerMessage message{.has_checkpoint = json.at("has_checkpoint"),
                        .dismissed = json.at("dismissed"),
                        .stop_status = json.at("stop_status")};
  if (json.contains("trial"))
    message.order = {json.at("trial"), point_from(json["point"]), reals_from(json.at("limits"))};
  return message;
}

std::string encode(const CoordinatorMessage& message) {
  return text_of(Json::array(
      {message.group, message.finished, message.trials_under_way, message.stop_status, message.last}));
}

CoordinatorMessage decode_coordinator_message(std::string_view text) {
  const Json json = Json::parse(text);
  return {json.at(0), json.at(1), json.at(2), json.at(3), json.at(4)};
}

std::string encode(const TrialRecord& record, const Space& space) {
  Json json = {{"trial", record.number}, {"state", name_of(record.state)}, {"params", Json::object()}};
  for (std::size_t i = 0; i < record.point.size(); ++i) {
    json["params"][std::string(space.dimensions()[i].parameter())] = json_of(record.point[i]);
  }
  if (!record.failure.empty()) json["failure"] = record.failure;
  json["scores"] = Json::array();
  for (const MetricScore& score : record.scores) {
    json["scores"].push_back({{"metric", name_of(score.metric)},
                              {"mean", score.mean},
                              {"std", score.deviation},
                              {"folds", score.folds}});
  }
  json.update({{"rounds", record.rounds_run},
               {"best_round", record.best_round},
               {"rung_scores", record.rung_scores},
               {"curve_rounds", record.curve_rounds},
               {"curve", record.curve},
               {"device", record.run.device},
               {"started", record.run.started},
               {"finished", record.run.finished},
               {"device_bytes", record.run.device_bytes},
               {"host_bytes", record.run.host_bytes}});
  if (record.run.resumed_rounds > 0) json["resumed_rounds"] = record.run.resumed_rounds;
  return text_of(json);
}

std::optional<TrialRecord> decode_record(std::string_view text, std::size_t dimensions) {
  try {
    TrialRecord record = record_from(Json::parse(text));
    const bool is_whole = record.number >= 0 && record.point.size() == dimensions &&
                          record.scores.empty() == (record.state == TrialState::failed) &&
                          record.curve.size() == record.curve_rounds.size();
    return is_whole ? std::optional(std::move(record)) : std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string encode(const Identity& identity) { return text_of(Json(identity)); }

std::optional<Identity> decode_identity(std::string_view text) {
  try {
    return Json::parse(text).get<Identity>();
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::string encode(const EliminationStep& step) {
  return text_of({{"model", step.id},
                  {"scores", step.scores},
                  {"best_round", step.best_round},
                  {"dropped", step.dropped}});
}

std::optional<EliminationStep> decode_step(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    return EliminationStep{json.at("model"), reals_from(json.at("scores")), json.at("best_round"),
                           json.at("dropped").get<std::vector<std::uint32_t>>()};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::string encode(const Manifest& manifest) {
  Json json = {{"version", kSweepFormatVersion},
               {"identity", manifest.identity},
               {"label", manifest.label},
               {"metric", name_of(manifest.metric.engine)},
               {"may_repeat", manifest.may_repeat},
               {"parameters", manifest.parameters},
               {"trials", manifest.trials},
               {"planned_bytes", manifest.planned_bytes},
               {"refitted_trial", manifest.refitted_trial},
               {"gains", manifest.gains},
               {"ensemble_origin", manifest.ensemble_origin},
               {"findings", json_of_findings(manifest.findings)},
               {"setup", Json::array()}};
  for (const auto& [name, text] : manifest.setup) json["setup"].push_back(Json::array({name, text}));
  if (const DecidingMetric& metric = manifest.metric; !metric.custom_name.empty())
    json["custom_metric"] = {{"name", metric.custom_name}, {"negated", metric.is_negated}};
  return text_of(json, 1) + '\n';
}

Manifest decode_manifest(std::string_view text, const std::string& origin) {
  try {
    const Json json = Json::parse(text);
    if (const int version = json.at("version"); version != kSweepFormatVersion) {
      throw InputError(
          fmt::format("{}: the sweep is of format version {}, and this shardboost reads version {}; use the "
                      "one that began it, or give another {}",
                      origin, version, kSweepFormatVersion, option_name("out")));
    }
    Manifest manifest;
    json.at("identity").get_to(manifest.identity);
    json.at("label").get_to(manifest.label);
    json.at("trials").get_to(manifest.trials);
    json.at("planned_bytes").get_to(manifest.planned_bytes);
    json.at("refitted_trial").get_to(manifest.refitted_trial);
    manifest.may_repeat = json.value("may_repeat", true);
    manifest.metric.engine = metric_from(json.at("metric"));
    if (const auto custom = json.find("custom_metric"); custom != json.end())
      manifest.metric = {manifest.metric.engine, custom->at("name"), custom->at("negated")};
    json.at("parameters").get_to(manifest.parameters);
    for (const Json& gain : json.at("gains")) manifest.gains.emplace_back(gain.at(0), real_from(gain.at(1)));
    manifest.ensemble_origin = json.value("ensemble_origin", "");
    if (json.contains("findings")) manifest.findings = findings_from(json.at("findings"));
    if (json.contains("setup")) json.at("setup").get_to(manifest.setup);
    return manifest;
  } catch (const Json::exception&) {
    throw InputError(origin + ": this is not the file that a sweep writes; restore it, or give another " +
                     option_name("out"));
  }
}

}  // namespace shardboost
