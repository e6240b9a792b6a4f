#include "capi/boundary.hpp"

#include <array>
#include <cstdio>
#include <string>

#include "core/params/wording.hpp"

namespace shardboost::capi {
namespace {

// Of a fixed size, so that reporting an error cannot fail.
thread_local std::array<char, 2048> last_error{};

[[maybe_unused]] const bool speaks_c = (set_front_end(FrontEnd::c), true);

}  // namespace

shardboost_status report(shardboost_status status, const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

Settings read_settings(const shardboost_setting* list) {
  Settings settings;
  for (; list != nullptr && list->name != nullptr; ++list)
    settings.push_back({list->name, std::string(&needed(list->value, list->name))});
  return settings;
}

extern "C" const char* shardboost_last_error() { return last_error.data(); }

}  // namespace shardboost::capi
