#pragma once

#include <span>
#include <string>
#include <string_view>

// Each throws an InputError that says what the user probably meant.
namespace shardboost {

[[noreturn]] void refuse_flag(std::string_view command, const std::string& flag,
                              std::span<const std::string_view> accepted);
// For a word that is no flag's value. `last_flag` came before it, and may be empty.
[[noreturn]] void refuse_stray(std::string_view command, const std::string& word, std::string_view last_flag);

}  // namespace shardboost
