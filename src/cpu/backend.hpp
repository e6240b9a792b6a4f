#pragma once

#include <memory>

#include "core/backend.hpp"
#include "core/communicator.hpp"

namespace shardboost {

std::unique_ptr<Backend> make_cpu_backend(Communicator& ranks, int threads);

}  // namespace shardboost
