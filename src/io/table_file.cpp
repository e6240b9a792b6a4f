#include "io/table_file.hpp"

#include <fmt/core.h>

#include "io/formats.hpp"
#include "io/text.hpp"

namespace shardboost {

std::string FileColumns::describe(std::size_t position) const {
  if (sparse) return position == count ? "label" : fmt::format("feature {}", position);
  if (position < names.size() && !names[position].empty()) return "column " + shown(names[position]);
  return fmt::format("column {}", position);
}

std::string_view TableFile::lines_of(const Piece& piece) const {
  const std::string_view body = input_.bytes().substr(body_);
  const auto line_from = [&](std::size_t position) {
    return position == 0 ? 0 : next_line(body, position - 1);
  };
  // Many pieces may lie within one huge line, and only one should read to its end.
  if (piece.begin > 0 && line_end(body.substr(0, piece.end), piece.begin - 1) == piece.end) {
    return body.substr(piece.end, 0);
  }
  const std::size_t begin = line_from(piece.begin);
  return body.substr(begin, line_from(piece.end) - begin);
}

std::unique_ptr<TableFile> open_table_file(const std::filesystem::path& path, const TableSource& source,
                                           const FileExpectations& expected) {
  InputFile input(path);
  if (source.format ? source.format == TableFormat::npy : looks_like_npy(input.bytes())) {
    return open_npy(std::move(input));
  }

  input.decode_text();
  const std::string_view text = input.bytes();
  std::size_t start = 0;
  for (int line = 0; line < source.skip_lines.value_or(0) && start < text.size(); ++line) {
    start = next_line(text, start);
  }
  const bool libsvm = source.format ? source.format == TableFormat::libsvm
                                    : !source.separator && looks_like_libsvm(text.substr(start));
  return libsvm ? open_libsvm(std::move(input), start, source)
                : open_delimited(std::move(input), start, source, expected);
}

}  // namespace shardboost
