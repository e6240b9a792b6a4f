#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shardboost {

std::string_view stripped(std::string_view text);
std::string lower_case(std::string_view text);
std::string replaced(std::string_view text, char from, char to);

// The trimmed pieces between separators, less the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator = ' ');

// Whether `word` is one of the space-separated `words`.
bool is_one_of(std::string_view word, std::string_view words);

// The candidate that the fewest edits turn `word` into; the first of several. There must be one.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace shardboost
