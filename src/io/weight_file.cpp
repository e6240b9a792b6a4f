#include "io/weight_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/row_writer.hpp"
#include "io/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

std::string weight_path(const TableFile& file) { return file.name() + ".weight"; }

}  // namespace

bool has_weight_files(const TableShare& share) {
  return std::ranges::any_of(share.files, [](const auto& file) {
    std::error_code ignored;
    return std::filesystem::exists(weight_path(*file), ignored);
  });
}

std::vector<double> read_weight_files(const TableShare& share) {
  std::vector<double> weights;
  std::int64_t row = 0;
  for (std::size_t i = 0; i < share.files.size(); ++i) {
    InputFile input(weight_path(*share.files[i]));
    input.decode_text();
    const std::int64_t first_row = row;
    // Every rank checks every line, and so finds the same error.
    for_each_line(input.bytes(), [&](std::string_view line) {
      if (trimmed(line).empty()) return;
      try {
        const double weight = parse_weight(trimmed(line), {});
        if (row++ >= share.first_row && weights.size() < share.local_rows) weights.push_back(weight);
      } catch (const BadRow& error) {
        throw InputError(
            fmt::format("{}: {}", input.place(line.data() - input.bytes().data()), error.what()));
      }
    });
    if (row - first_row != share.file_rows[i]) {
      throw InputError(fmt::format("{}: there are {} weights, but {} has {} rows", input.name(),
                                   row - first_row, share.files[i]->name(), share.file_rows[i]));
    }
  }
  return weights;
}

}  // namespace shardboost
