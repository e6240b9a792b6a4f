#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/boosting/snapshot.hpp"
#include "core/communicator.hpp"
#include "core/data/dataset.hpp"
#include "dist/stopwatch.hpp"
#include "run/store/checkpoint_store.hpp"
#include "run/store/identity.hpp"

namespace shardboost {

// A checkpoint is a line with the format's version, and then records. A record is cut into pieces, the last
// of which is not full; each has its length before it, and after it a hash of the file so far. The writer and
// the reader are collective. Only the first rank uses its store, and a failure there is one on all ranks.
inline constexpr int kCheckpointFormatVersion = 1;

// Throws InputError for a checkpoint of another version, which a sweep would take for damaged and replace.
// It is not collective.
void check_checkpoint_versions(CheckpointFolder& folder);

class CheckpointWriter {
 public:
  CheckpointWriter(Communicator& ranks, CheckpointStore& store, std::string name);

  // The first rank's bytes count.
  void write(std::string_view record);
  void commit();

 private:
  Communicator& ranks_;
  CheckpointStore& store_;
  std::string name_;
  std::uint64_t hash_ = 0;
};

// Throws InputError, with a phrase such as "is damaged", for a file that it cannot use.
class CheckpointReader {
 public:
  CheckpointReader(Communicator& ranks, CheckpointStore& store, std::string name);

  [[nodiscard]] bool exists() const { return exists_; }
  // Every rank gets the record.
  std::string read();

 private:
  void read_first_line();
  std::string read_piece();
  std::string read_exactly(std::size_t count);

  Communicator& ranks_;
  CheckpointStore& store_;
  std::string name_;
  bool exists_ = false;
  std::uint64_t offset_ = 0;
  std::uint64_t hash_ = 0;
};

struct Checkpoint {
  TrialSnapshot snapshot{};
  bool finished = false;              // its progress is then the trial's result
  std::vector<double> rung_scores{};  // of a search's pruner
};

struct CheckpointSpec {
  const Dataset& data;
  Identity identity{};  // all that the trials depend on, besides their requests
  // By default a minute, or as much longer as keeps saving to a twentieth of the time.
  std::optional<double> every_seconds{};
  std::function<void()> before_saving = [] {};
};

// Such as "trial-7.checkpoint".
std::string checkpoint_name(std::string_view stem, std::int64_t id);

// Saves trials so that they can go on with any number of ranks. Margins are stored by the row's number in the
// whole table, and pass through the first rank a piece at a time; no other rank uses its store.
class Checkpoints {
 public:
  // The spec and the store must outlive it. A `cohort`, whose groups divide the jobs, takes the place of the
  // data's ranks.
  Checkpoints(const CheckpointSpec& spec, CheckpointStore& store, std::string stem,
              Communicator* cohort = nullptr);

  // Whether so much work is worth saving now. Ranks may differ on this.
  [[nodiscard]] bool is_due(double unsaved_seconds) const;
  [[nodiscard]] Communicator& ranks() const { return ranks_; }

  // Each is collective among its ranks.

  void save(const TrialRequest& request, const Checkpoint& checkpoint);
  // Empty if there is none. Throws InputError, with a phrase such as "is damaged", for one that is unusable
  // or is of other data or parameters.
  std::optional<Checkpoint> load(const TrialRequest& request);
  // Takes an unusable one for none, since the trial can start again.
  std::optional<Checkpoint> load_if_usable(const TrialRequest& request);

 private:
  [[nodiscard]] Identity identity_for(const TrialRequest& request) const;

  const CheckpointSpec& spec_;
  Communicator& ranks_;
  CheckpointStore& store_;
  std::string stem_;
  Stopwatch age_;
  double seconds_saving_ = 0;
};

}  // namespace shardboost
