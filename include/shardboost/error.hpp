#pragma once

#include <stdexcept>

namespace shardboost {

// Bad data, options or files: something that the user can mend. Commands exit with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace shardboost
