#include "io/table/side_files.hpp"

#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "core/data/dataset.hpp"
#include "io/text/cells.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// The usual name comes first.
std::vector<std::string> side_file_names(const TableFile& file, SideFile kind) {
  std::vector<std::string> stems = {file.name()};
  if (file.name().ends_with(".gz") || file.name().ends_with(".zst")) {
    stems.push_back(file.name().substr(0, file.name().rfind('.')));
  }
  constexpr std::array kEndings = {".weight", ".query", ".init"};
  std::vector<std::string> names;
  for (const std::string& stem : stems) {
    names.push_back(stem + kEndings[static_cast<std::size_t>(kind)]);
    if (kind == SideFile::queries) names.push_back(stem + ".group");
  }
  return names;
}

std::optional<std::string> side_file_of(const TableFile& file, SideFile kind) {
  for (const std::string& name : side_file_names(file, kind)) {
    if (std::error_code ignored; std::filesystem::exists(name, ignored)) return name;
  }
  return std::nullopt;
}

// Calls use(cell), which may throw BadRow, for each line that is not blank. Returns the file's name.
template <class Use>
std::string read_side_file(const TableFile& file, SideFile kind, const Use& use) {
  InputFile input(side_file_of(file, kind).value_or(side_file_names(file, kind).front()));
  input.decode_text("save it as text, with one number a line");
  const std::string_view text = input.bytes();
  for_each_line(text, [&](std::string_view line) {
    try {
      if (!trimmed(line).empty()) use(trimmed(line));
    } catch (const BadRow& error) {
      throw InputError(fmt::format("{}: {}", input.place(line.data() - text.data()), error.what()));
    }
    input.release_after(line.size() + 1);
  });
  return input.name();
}

}  // namespace

std::optional<std::string> find_side_file(const TableShare& share, SideFile kind) {
  for (const auto& file : share.files) {
    if (std::optional<std::string> name = side_file_of(*file, kind)) return name;
  }
  return std::nullopt;
}

std::vector<double> read_weight_files(const TableShare& share) {
  std::vector<double> weights;
  std::int64_t row = 0;
  for (std::size_t i = 0; i < share.files.size(); ++i) {
    const std::int64_t first_row = row;
    const std::string name = read_side_file(*share.files[i], SideFile::weights, [&](std::string_view cell) {
      const double weight = parse_weight(cell, {});
      if (row++ >= share.mine.begin && weights.size() < share.mine.size()) weights.push_back(weight);
    });
    if (row - first_row != share.file_rows[i]) {
      throw InputError(fmt::format("{}: there are {} weights, but {} has {} rows", name, row - first_row,
                                   share.files[i]->name(), share.file_rows[i]));
    }
  }
  return weights;
}

std::vector<std::int64_t> read_query_files(const TableShare& share) {
  std::vector<std::int64_t> starts = {0};
  for (std::size_t i = 0; i < share.files.size(); ++i) {
    const std::int64_t first_row = starts.back();
    const std::string name = read_side_file(*share.files[i], SideFile::queries, [&](std::string_view cell) {
      const double rows = parse_number(cell, {}).value_or(-1);
      if (!(rows >= 0 && rows <= kMostQueryRows) || rows != static_cast<int>(rows)) {
        throw BadRow(fmt::format("{} is not the number of rows in a query, a whole number up to {}",
                                 shown(cell), kMostQueryRows));
      }
      if (rows > 0) starts.push_back(starts.back() + static_cast<int>(rows));
    });
    if (starts.back() - first_row != share.file_rows[i]) {
      throw InputError(fmt::format("{}: the queries have {} rows in all, but {} has {}", name,
                                   starts.back() - first_row, share.files[i]->name(), share.file_rows[i]));
    }
  }
  return starts;
}

}  // namespace shardboost
