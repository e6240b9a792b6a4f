#include "capi/boundary.hpp"

#include <array>
#include <cstdio>
#include <string>

#include "core/params/wording.hpp"

namespace shardboost::capi {
namespace {

// Of a fixed size, so that reporting an error cannot fail.
thread_local std::array<char, 2048> last_error{};
thread_local std::array<char, 64> last_option{};
thread_local const char* last_code = "";
thread_local std::string last_warnings;

[[maybe_unused]] const bool speaks_c = (set_front_end(FrontEnd::c), true);

}  // namespace

shardboost_status report(shardboost_status status, const char* message, const char* code,
                         const char* option) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  std::snprintf(last_option.data(), last_option.size(), "%s", option);
  last_code = code;
  return status;
}

void clear_warnings() noexcept { last_warnings.clear(); }

void add_warning(const std::string& line) { last_warnings.append(line) += '\n'; }

void add_warnings(StoredLog& log) {
  for (const StoredLog::Line& line : log.take()) {
    if (line.is_warning) add_warning(line.text);
  }
}

Settings read_settings(const shardboost_setting* list) {
  Settings settings;
  for (; list != nullptr && list->name != nullptr; ++list)
    settings.push_back({list->name, std::string(&needed(list->value, list->name))});
  return settings;
}

extern "C" const char* shardboost_last_error() { return last_error.data(); }
extern "C" const char* shardboost_last_error_code() { return last_code; }
extern "C" const char* shardboost_last_error_option() { return last_option.data(); }
extern "C" const char* shardboost_last_warnings() { return last_warnings.c_str(); }

}  // namespace shardboost::capi
