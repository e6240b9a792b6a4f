#include "io/table/column_finder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

std::string list_columns(const FileColumns& columns) {
  constexpr std::size_t kMostListed = 20;
  if (columns.names.empty()) {
    return fmt::format("the file has no header, so give a position from 0 to {}", columns.count - 1);
  }
  std::string list = "its columns are ";
  for (std::size_t i = 0; i < std::min(columns.count, kMostListed); ++i) {
    list += (i == 0 ? "" : ", ") + shown(columns.names[i]);
  }
  return columns.count > kMostListed ? fmt::format("{} and {} more", list, columns.count - kMostListed)
                                     : list;
}

}  // namespace

std::optional<std::size_t> parse_position(std::string_view text) {
  text = trimmed(text);
  std::size_t position = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), position);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return position;
}

ColumnFinder::ColumnFinder(const TableFile& file) : file_(&file) {
  const std::vector<std::string>& names = file.columns().names;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty()) by_key_.emplace(name_key(names[i]), i);
  }
}

std::optional<std::size_t> ColumnFinder::find(std::string_view name) const {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> loose;
  for (auto [entry, end] = by_key_.equal_range(name_key(name)); entry != end; ++entry) {
    (file_->columns().names[entry->second] == name ? exact : loose).push_back(entry->second);
  }
  std::vector<std::size_t>& matches = exact.empty() ? loose : exact;
  if (matches.empty()) return std::nullopt;
  if (matches.size() == 1) return matches[0];
  std::ranges::sort(matches);
  throw InputError(fmt::format("{}: columns {} and {} have the duplicate name {}; rename one of them",
                               file_->name(), matches[0], matches[1], shown(name)));
}

std::size_t ColumnFinder::by_name(std::string_view name, std::string_view purpose) const {
  if (const std::optional<std::size_t> position = find(name)) return *position;
  throw InputError(fmt::format("{}: there is no column {} for {}; {}", file_->name(), shown(name), purpose,
                               list_columns(file_->columns())));
}

std::size_t ColumnFinder::by_name_or_position(std::string_view text, std::string_view purpose) const {
  const FileColumns& columns = file_->columns();
  // Without a header, features are called f0, f1 and so on.
  const bool made_up = columns.names.empty() && text.starts_with('f');
  const std::optional<std::size_t> position = parse_position(text.substr(made_up ? 1 : 0));
  if (!position || find(text)) return by_name(text, purpose);
  if (*position < columns.count) return *position;
  throw InputError(fmt::format("{}: there is no column {} for {}; positions run from 0 to {}", file_->name(),
                               *position, purpose, columns.count - 1));
}

}  // namespace shardboost
