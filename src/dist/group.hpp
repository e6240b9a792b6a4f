#pragma once

#include <stdexcept>
#include <string>

#include "core/communicator.hpp"

namespace shardboost {

// A rank has died, stopped or been cut off. The message says which.
class LostRank : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Ranks that know whether the others are still there. That also serves links that cannot tell, as NCCL's.
class Group : public Communicator {
 public:
  // Call it often while waiting for the others on another link. Throws if there is no point in waiting on.
  virtual void check_on_peers(double seconds_waited) = 0;
  // Call it when that link has failed. Throws if that is because a rank is gone, which takes a moment to see.
  virtual void look_for_lost_peer() = 0;
  // This rank will come to no further collective, so the others' waits for it throw.
  virtual void give_up(const std::string& why) = 0;
};

}  // namespace shardboost
