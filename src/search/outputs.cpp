#include "search/outputs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/text/csv_writer.hpp"

namespace shardboost {
namespace {

void write_value(CsvWriter& csv, const ParamValue& value) {
  if (const auto integer = as_integer(value)) {
    csv.integer(*integer);
  } else if (const auto real = as_real(value)) {
    csv.number(*real);
  } else {
    csv.text(to_text(value));
  }
}

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < 0x20 || code == 0x7f) {
      quoted += fmt::format("\\u{:04X}", code);
      continue;
    }
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

std::string toml_value(const ParamValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return toml_string(*text);
  const auto* list = std::get_if<std::vector<std::string>>(&value);
  if (list == nullptr) return to_text(value);
  std::vector<std::string> items;
  for (const std::string& item : *list) items.push_back(toml_string(item));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

}  // namespace

std::string trials_csv(const Space& space, const History& history) {
  CsvWriter csv;
  csv.text("trial").text("state").text("score").text("score_std").text("best_round");
  for (const Dimension& dimension : space.dimensions()) csv.text(dimension.name());
  csv.end_row();

  for (const auto& [number, trial] : history.trials()) {
    csv.integer(number).text(name_of(trial.state));
    if (trial.state != TrialState::failed) {
      const MetricScore& score = trial.scores.front();
      csv.number(score.mean).number(score.deviation).integer(trial.best_round);
    } else {
      csv.text("").text("").text("");
    }
    for (const ParamValue& value : trial.point) write_value(csv, value);
    csv.end_row();
  }
  return csv.str();
}

std::string toml_table(std::string_view name, std::span<const Setting> settings) {
  if (settings.empty()) return {};
  std::string table = fmt::format("\n[{}]\n", name);
  for (const Setting& setting : settings)
    table += fmt::format("{} = {}\n", setting.name, toml_value(setting.value));
  return table;
}

}  // namespace shardboost
