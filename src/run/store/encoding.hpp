#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/metric/metric_traits.hpp"
#include "core/params/choices.hpp"
#include "run/store/identity.hpp"
#include "search/elimination.hpp"
#include "search/findings.hpp"
#include "search/history.hpp"
#include "search/strategy.hpp"
#include "shardboost/params.hpp"

namespace shardboost {

// The metric that ranks trials. A custom one stands in for the engine's, and the engine holds its values
// negated if the two point different ways.
struct DecidingMetric {
  Metric engine = Metric::rmse;
  std::string custom_name{};
  bool is_negated = false;

  [[nodiscard]] std::string name() const { return custom_name.empty() ? name_of(engine) : custom_name; }
  [[nodiscard]] bool higher_is_better() const { return shardboost::higher_is_better(engine) != is_negated; }
  [[nodiscard]] double shown(double score) const { return is_negated ? -score : score; }
};

// Of sweep.json and trials.jsonl.
inline constexpr int kSweepFormatVersion = 1;

using NamedTexts = std::vector<std::pair<std::string, std::string>>;

// What sweep.json holds: which search the journal is of, and what the report needs besides its trials.
struct Manifest {
  Identity identity{};
  std::string label{};
  DecidingMetric metric{};
  bool may_repeat = false;  // whether it was last run by version 0.1, which drew points more than once
  std::vector<std::pair<std::string, bool>> parameters{};  // each searched name, and whether its scale is log
  std::int64_t trials = 0;
  std::uint64_t planned_bytes = 0;
  std::int64_t refitted_trial = -1;                     // whose model is in the folder
  std::vector<std::pair<std::string, double>> gains{};  // of that model's features
  std::string ensemble_origin{};  // what the folder's ensemble was made from; empty if it has none
  Findings findings{};
  NamedTexts setup{};  // the data, the folds and the fixed parameters, in words
};

struct WorkerMessage {
  std::optional<TrialOrder> order{};
  bool has_checkpoint = false;  // for that order
  bool dismissed = false;
  int stop_status = 0;  // the others tell this to the first, if they were told to stop
};

struct CoordinatorMessage {
  int group = 0;
  std::string finished{};       // a trial's record, if one has finished
  double trials_under_way = 0;  // the sum of the shares of their rounds that the group's trials have run
  int stop_status = 0;          // the exit status, if the sender was told to stop
  bool last = false;            // answers the dismissal
};

// What a search stores and sends, as JSON. All but the manifest are one line. A number that is not finite
// comes back as NaN, and any other comes back exactly.
std::string encode(const WorkerMessage& message);
std::string encode(const CoordinatorMessage& message);
std::string encode(const TrialRecord& record, const Space& space);
std::string encode(const Manifest& manifest);
std::string encode(const Identity& identity);
std::string encode(const Findings& findings);
std::string encode(const EliminationStep& step);

WorkerMessage decode_worker_message(std::string_view text);
CoordinatorMessage decode_coordinator_message(std::string_view text);
Findings decode_findings(std::string_view text);
// Empty unless the text is a whole record of a point with this many values.
std::optional<TrialRecord> decode_record(std::string_view text, std::size_t dimensions);
// Each is empty unless the text is one.
std::optional<Identity> decode_identity(std::string_view text);
std::optional<EliminationStep> decode_step(std::string_view text);
// Throws InputError, starting with `origin`, unless the text is a manifest of this version.
Manifest decode_manifest(std::string_view text, const std::string& origin);

}  // namespace shardboost
