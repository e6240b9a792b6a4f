#include "io/table/table_file.hpp"

#include <fmt/core.h>

#include "io/limits.hpp"
#include "io/text/text.hpp"

namespace shardboost {
namespace {

// Small enough to share among threads and to stay in cache, large enough that there are few to exchange.
constexpr std::size_t kChunkBytes = 1 << 19;
constexpr std::size_t kLinesToDetectBy = 256;

std::unique_ptr<TableFile> open_text(InputFile input, const TableSource& source,
                                     const FileExpectations& expected) {
  constexpr std::string_view kRemedy = "save the table as CSV or Parquet";
  input.decode_text(kRemedy);
  const auto skipped = static_cast<std::size_t>(source.skip_lines.value_or(0));
  std::string buffer;
  TextHead head{input.head(skipped + kLinesToDetectBy, buffer), 0};
  for (std::size_t line = 0; line < skipped && head.start < head.text.size(); ++line) {
    head.start = next_line(head.text, head.start);
  }
  head.text = head.text.substr(0, head.start + 4 * kLongestLine);
  if (line_end(head.text.substr(head.start, kLongestLine + 1), 0) > kLongestLine) {
    refuse_long_line(input.place(head.start));
  }
  if (const std::optional<ForeignFormat> foreign = foreign_text_format(head.text.substr(head.start))) {
    if (!source.format) input.refuse(*foreign, kRemedy);
  }
  const bool libsvm = source.format ? source.format == TableFormat::libsvm
                                    : !source.separator && looks_like_libsvm(head.text.substr(head.start),
                                                                             MissingMarkers(source.missing));
  return libsvm ? open_libsvm(std::move(input), head, source)
                : open_delimited(std::move(input), head, source, expected);
}

}  // namespace

bool FileColumns::is_unnamed(std::size_t position) const {
  if (names.empty()) return false;
  const std::string& name = names[position];
  return name.empty() || name == "Unnamed: 0" || name.starts_with("Unnamed: 0.") ||
         name.starts_with("__index_level_") || name == "...1";
}

std::string FileColumns::describe(std::size_t position) const {
  if (sparse && position >= count) return position == sparse_label() ? "label" : "qid";
  if (sparse) return fmt::format("feature {}", position);
  if (position < names.size() && !names[position].empty()) return "column " + shown(names[position]);
  return fmt::format("column {}", position);
}

std::vector<Chunk> TableFile::cut(std::size_t begin, std::size_t end) const {
  const auto in_body = [size = body().size(), stored = input_.stored_size()](std::size_t offset) {
    return static_cast<std::size_t>(static_cast<__uint128_t>(size) * offset / stored);
  };
  std::vector<Chunk> chunks;
  for (std::size_t next = in_body(begin); next < in_body(end); next += kChunkBytes) {
    chunks.push_back({.begin = next, .end = std::min(next + kChunkBytes, in_body(end))});
  }
  return chunks;
}

void TableFile::done_with(const Chunk& chunk) const {
  if (chunk.end == body().size()) return input_.release();
  input_.release_after(chunk.end - chunk.begin);
}

std::string_view TableFile::lines_of(const Chunk& chunk) const {
  const std::string_view text = body().substr(0, chunk.end + kLongestLine + 1);
  const auto line_from = [&](std::size_t position) {
    return position == 0 ? 0 : next_line(text, position - 1);
  };
  // Many chunks may lie within one huge line, and only one should read to its end.
  if (chunk.begin > 0 && line_end(text.substr(0, chunk.end), chunk.begin - 1) == chunk.end) {
    return text.substr(chunk.end, 0);
  }
  const std::size_t begin = line_from(chunk.begin);
  const std::size_t end = line_from(chunk.end);
  if (end > chunk.end + kLongestLine) refuse_long_line(input_.place(body_ + chunk.end));
  return text.substr(begin, end - begin);
}

std::unique_ptr<TableFile> open_table_file(const std::filesystem::path& path, const TableSource& source,
                                           const FileExpectations& expected) {
  const auto spooled = source.spooled.find(path);
  InputFile input(path, spooled == source.spooled.end() ? nullptr : spooled->second);
  const auto is = [&](TableFormat format, bool looks_so) {
    return source.format ? source.format == format : looks_so;
  };
  if (is(TableFormat::npy, looks_like_npy(input.signature()))) return open_npy(std::move(input));
  if (is(TableFormat::parquet, looks_like_parquet(input.signature()))) return open_parquet(std::move(input));
  return open_text(std::move(input), source, expected);
}

}  // namespace shardboost
