// Stands in for NCCL in a build without it.
#include "dist/nccl_communicator.hpp"

namespace shardboost {

std::unique_ptr<DeviceCommunicator> make_nccl_communicator(Group& /*ranks*/, const NcclStart& /*start*/,
                                                           std::string& why_not) {
  why_not = "this build has no NCCL support";
  return nullptr;
}

void look_for_nccl_in(const std::vector<std::filesystem::path>& /*folders*/) {}

std::string nccl_version() { return {}; }

}  // namespace shardboost
