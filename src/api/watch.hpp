#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "api/caller.hpp"
#include "core/boosting/trial.hpp"

namespace shardboost::api {

class Site;

inline constexpr int kAllRows = -1;  // in place of a fold's number

// A trial after one of its rounds.
struct Round {
  int rounds = 0;
  std::vector<int> folds{};           // by job
  std::vector<MetricScore> scores{};  // empty if the round was not scored
  // By job, if asked for: [output][row], for all training rows given and then all validation rows. A row of
  // weight zero has 0.
  std::vector<std::vector<double>> margins{};
};

struct Verdict {
  bool stop = false;
  std::vector<double> deciding{};  // by job: values that take the place of the first metric's
};

// They run on the caller's thread. Either may be empty.
struct Callbacks {
  // As CustomObjective, for all training rows given.
  std::function<void(int fold, std::span<const double> margins, std::span<double> gradients,
                     std::span<double> hessians)>
      objective{};
  std::function<Verdict(Round)> after_round{};
  bool wants_margins = false;
};

// Connects one trial on one worker to the caller's callbacks. Its calls are collective in the group.
class Watch {
 public:
  // Gives the request its custom objective, which refers to this object.
  Watch(Site& site, const Callbacks& callbacks, Caller& caller, TrialRequest& request);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() = default;

  void after_round(const TrialResult& running, std::vector<MetricScore>& scores);
  // The same on all ranks.
  [[nodiscard]] bool was_told_to_stop() const { return was_told_to_stop_; }

 private:
  void differentiate(std::size_t job, std::span<const double> margins, std::span<double> gradients,
                     std::span<double> hessians);

  Site* site_;
  const Callbacks* callbacks_;
  Caller* caller_;
  std::vector<int> folds_;  // by job
  bool was_told_to_stop_ = false;
};

}  // namespace shardboost::api
