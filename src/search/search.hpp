#pragma once

#include <cstdint>
#include <functional>

#include "core/trainer.hpp"
#include "search/history.hpp"
#include "search/sampler.hpp"
#include "search/space.hpp"

namespace shardboost {

// Either may be empty.
struct SearchObserver {
  std::function<void(double share_done)> after_round{};
  std::function<void(const TrialRecord&, const History&)> after_trial{};
};

// Collective. Cross-validates trials 0 to `trials` - 1, as many at once as the trainer has room for.
// A trial that fails is recorded with its reason, and the search goes on.
History run_search(Trainer& trainer, const Space& space, const Sampler& sampler, std::int64_t trials,
                   const SearchObserver& observer = {});

}  // namespace shardboost
