#include "io/report/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "io/text/text.hpp"

namespace shardboost {
namespace {

constexpr std::string_view kPage =
#include "report_page.inc"
    ;
constexpr std::string_view kDataMark = "%DATA%";
constexpr std::size_t kMostCurvePoints = 64;

// With < escaped too, no text can end the script element that holds it.
std::string text_json(std::string_view text) {
  std::string json = "\"";
  for (const char c : as_utf8(text)) {
    if (static_cast<unsigned char>(c) < 0x20 || c == '"' || c == '\\' || c == '<') {
      json += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      json += c;
    }
  }
  return json + '"';
}

std::string number_json(double value) { return std::isfinite(value) ? fmt::format("{}", value) : "null"; }

template <class Item, class Write>
std::string list_json(const std::vector<Item>& items, const Write& write) {
  std::string json = "[";
  for (const Item& item : items) json.append(&item == items.data() ? "" : ",").append(write(item));
  return json + ']';
}

// Evenly spaced, with the first and the last.
std::vector<std::size_t> drawn_points(std::size_t count) {
  std::vector<std::size_t> points(std::min(count, kMostCurvePoints));
  for (std::size_t i = 1; i < points.size(); ++i) points[i] = i * (count - 1) / (points.size() - 1);
  return points;
}

std::string trial_json(const Report::Trial& trial) {
  const std::vector<std::size_t> points = drawn_points(trial.curve.size());
  const auto score_at = [&](std::size_t i) {
    return std::isfinite(trial.curve[i]) ? fmt::format("{:.7g}", trial.curve[i]) : "null";
  };
  const auto round_at = [&](std::size_t i) {
    return trial.curve_rounds.empty() ? std::to_string(i + 1) : std::to_string(trial.curve_rounds.at(i));
  };
  return fmt::format(
      "\n"
      R"({{"number":{},"state":{},"failure":{},"values":{},"score":{},"score_std":{},"best_round":{},)"
      R"("curve":{},"curve_rounds":{},"device":{},"started":{},"finished":{},"device_bytes":{},"host_bytes":{}}})",
      trial.number, text_json(trial.state), text_json(trial.failure), list_json(trial.values, text_json),
      number_json(trial.score), number_json(trial.score_std), trial.best_round, list_json(points, score_at),
      list_json(points, round_at), text_json(trial.device), number_json(trial.started),
      number_json(trial.finished), trial.device_bytes, trial.host_bytes);
}

std::string parameter_json(const Report::Parameter& parameter) {
  return fmt::format(R"({{"name":{},"log":{}}})", text_json(parameter.name), parameter.log);
}

std::string feature_json(const Report::Feature& feature) {
  return fmt::format(R"({{"name":{},"gain":{}}})", text_json(feature.name), number_json(feature.gain));
}

std::string findings_json(const Report& report) {
  const auto named_text = [](const auto& pair) {
    return fmt::format("[{},{}]", text_json(pair.first), text_json(pair.second));
  };
  const auto member = [](const auto& pair) {
    return fmt::format("[{},{}]", pair.first, number_json(pair.second));
  };
  return fmt::format(
      R"("setup":{},"default_score":{},"corrected_score":{},"ensemble_score":{},"ensemble":{},"cautions":{})",
      list_json(report.setup, named_text), number_json(report.default_score),
      number_json(report.corrected_score), number_json(report.ensemble_score),
      list_json(report.ensemble, member), list_json(report.cautions, text_json));
}

}  // namespace

std::string report_html(const Report& report) {
  const std::string data = fmt::format(
      R"({{"title":{},"metric":{},"higher_is_better":{},"trials_planned":{},"planned_bytes":{},)"
      R"("parameters":{},"features":{},{},"trials":{}}})",
      text_json(report.title), text_json(report.metric), report.higher_is_better,
      report.trials_planned.value_or(0), report.planned_bytes, list_json(report.parameters, parameter_json),
      list_json(report.features, feature_json), findings_json(report), list_json(report.trials, trial_json));
  return std::string(kPage).replace(kPage.find(kDataMark), kDataMark.size(), data);
}

}  // namespace shardboost
