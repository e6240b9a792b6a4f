#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "search/history.hpp"
#include "search/manifest.hpp"
#include "search/strategy.hpp"

// What a search stores and sends, as JSON. All but the manifest are one line. A number that is not finite
// comes back as NaN, and any other comes back exactly.
namespace shardboost {

struct WorkerMessage {
  std::optional<TrialOrder> order{};
  bool has_checkpoint = false;          // for that order
  std::vector<std::int64_t> to_save{};  // trials; a group's first rank tells this to the others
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

std::string encode(const WorkerMessage& message);
std::string encode(const CoordinatorMessage& message);
std::string encode(const TrialRecord& record, const Space& space);
std::string encode(const Manifest& manifest);

WorkerMessage decode_worker_message(std::string_view text);
CoordinatorMessage decode_coordinator_message(std::string_view text);
// Empty unless the text is a whole record of a point with this many values.
std::optional<TrialRecord> decode_record(std::string_view text, std::size_t dimensions);
// Throws InputError, starting with `origin`, unless the text is a manifest of this version.
Manifest decode_manifest(std::string_view text, const std::string& origin);

}  // namespace shardboost
