#include "io/table/table_share.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/params/wording.hpp"
#include "core/util/parallel.hpp"
#include "io/table/data_paths.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

struct SurveyedChunk {
  Chunk chunk;
  ChunkSurvey survey;
};

void warn_of_another_mark(const TableFile& file, const Precedents& training,
                          std::vector<std::string>& warnings) {
  Precedents own;
  file.add_to(own);
  for (const auto& [separator, mark] : own.decimal_marks) {
    const auto trained = training.decimal_marks.find(separator);
    if (trained == training.decimal_marks.end() || trained->second == mark) continue;
    warnings.push_back(fmt::format(
        "{}: its numbers show the decimal mark \"{}\", where training had \"{}\"; if that is wrong, give {}",
        file.name(), mark, trained->second, option_name("decimal")));
  }
}

void open_files(TableSource source, FileExpectations expected, TableShare& share) {
  const std::vector<std::filesystem::path> paths = list_data_files(source.paths, share.warnings);
  const Precedents training = source.precedents;
  share.missing = MissingMarkers(source.missing);
  for (const std::filesystem::path& path : paths) {
    std::unique_ptr<TableFile> file = open_table_file(path, source, expected);
    file->input().release();
    if (file->columns().count == 0 && !file->columns().sparse) {
      share.warnings.push_back(path.string() + " is empty");
      continue;
    }
    if (share.files.empty() && expected.names.empty()) expected.names = file->columns().names;
    if (!source.decimal_mark) warn_of_another_mark(*file, training, share.warnings);
    file->add_to(source.precedents);
    share.files.push_back(std::move(file));
  }
  share.precedents = source.precedents;
  if (share.files.empty())
    throw InputError(paths.front().string() + ": the file is empty, so there are no rows");
}

void check_same_files(Communicator& ranks, const TableShare& share) {
  std::vector<std::size_t> sizes;
  for (const auto& file : share.files)
    sizes.insert(sizes.end(), {file->input().stored_size(), file->columns().count});
  const std::vector<Bytes> all = ranks.allgather(std::as_bytes(std::span(sizes)));
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank] == all[0]) continue;
    throw InputError(
        fmt::format("rank {} and rank 0 see different data in {}; give every host the same files", rank,
                    share.files[0]->name()));
  }
}

std::vector<SurveyedChunk> survey_my_part(const TableShare& share, std::size_t rank, std::size_t ranks,
                                          int threads) {
  std::vector<std::size_t> starts = {0};
  for (const auto& file : share.files) starts.push_back(starts.back() + file->input().stored_size());

  // Cutting a compressed file decodes it, which is worth a thread each.
  std::vector<std::vector<Chunk>> by_file(share.files.size());
  parallel_for(by_file.size(), threads, [&](std::size_t file, int) {
    const std::size_t begin = std::max(starts.back() * rank / ranks, starts[file]);
    const std::size_t end = std::min(starts.back() * (rank + 1) / ranks, starts[file + 1]);
    if (begin < end) by_file[file] = share.files[file]->cut(begin - starts[file], end - starts[file]);
  });

  std::vector<SurveyedChunk> mine;
  for (std::size_t file = 0; file < by_file.size(); ++file) {
    for (Chunk& chunk : by_file[file]) {
      chunk.file = file;
      mine.push_back({chunk, {}});
    }
  }
  parallel_for(mine.size(), threads, [&](std::size_t i, int) {
    const TableFile& file = *share.files[mine[i].chunk.file];
    mine[i].survey = file.survey(mine[i].chunk);
    file.done_with(mine[i].chunk);
  });
  return mine;
}

// Goes through the chunks in order, since each one's end tells how the next one starts.
void number_rows(std::span<const SurveyedChunk> all, TableShare& share) {
  share.file_rows.assign(share.files.size(), 0);
  std::int64_t in_quotes = 0;
  for (auto [chunk, survey] : all) {
    chunk.starts_in_quotes = chunk.begin == 0 ? 0 : in_quotes;
    chunk.first_row = share.total_rows;
    chunk.rows = survey.rows[chunk.starts_in_quotes];
    chunk.entries = survey.entries;
    in_quotes = survey.ends_in_quotes[chunk.starts_in_quotes];
    if (chunk.rows > 0) share.chunks.push_back(chunk);
    share.file_rows[chunk.file] += chunk.rows;
    share.total_rows += chunk.rows;
  }
}

}  // namespace

std::string TableShare::name() const {
  const std::string& first = files[0]->name();
  return files.size() == 1 ? first : fmt::format("{} and {} more", first, files.size() - 1);
}

std::span<const Chunk> TableShare::chunks_of(TableRows rows) const {
  if (rows.begin >= rows.end) return {};
  const auto after = [&](std::int64_t row) {
    return std::ranges::upper_bound(chunks, row, {}, &Chunk::first_row);
  };
  return {after(rows.begin) - 1, after(rows.end - 1)};
}

bool TableShare::is_sparse() const {
  return std::ranges::all_of(files, [](const auto& file) { return file->columns().sparse; });
}

std::size_t TableShare::most_entries(TableRows rows) const {
  std::size_t entries = 0;
  for (const Chunk& chunk : chunks_of(rows)) entries += chunk.entries;
  return entries;
}

std::string TableShare::place(std::int64_t row) const {
  ChunkReader reader(*this, chunks_of({row, row + 1}).front(), {});
  reader.read(row, [](const Row& /*row*/) {});
  return reader.place();
}

TableShare share_table(Communicator& ranks, TableSource source, FileExpectations expected) {
  std::size_t sparse_columns = expected.sparse_columns;
  spool_pipes(ranks, source);
  TableShare share;
  fail_together(ranks, [&] { open_files(source, std::move(expected), share); });
  check_same_files(ranks, share);

  std::vector<SurveyedChunk> mine;
  fail_together(ranks, [&] { mine = survey_my_part(share, ranks.rank(), ranks.size(), source.threads); });
  const std::vector<SurveyedChunk> all = concatenate_over_ranks<SurveyedChunk>(ranks, mine);
  number_rows(all, share);
  const auto start_of = [&](int rank) {
    return static_cast<std::int64_t>(static_cast<__int128_t>(share.total_rows) * rank / ranks.size());
  };
  share.mine = {start_of(ranks.rank()), start_of(ranks.rank() + 1)};

  for (const SurveyedChunk& surveyed : all)
    sparse_columns = std::max(sparse_columns, surveyed.survey.columns);
  for (const auto& file : share.files) {
    if (file->columns().sparse) file->widen(sparse_columns);
  }
  return share;
}

ChunkReader::ChunkReader(const TableShare& share, const Chunk& chunk, std::span<const Want> wants)
    : file_(share.files[chunk.file].get()),
      chunk_(&chunk),
      next_row_(chunk.first_row),
      missing_(&share.missing) {
  file_->input().check_unchanged();
  cursor_ = file_->open(chunk, wants);
}

TableRows ChunkReader::within(TableRows rows) const {
  return {std::max(rows.begin, chunk_->first_row), std::min(rows.end, chunk_->first_row + chunk_->rows)};
}

Row ChunkReader::without_markers(Row row) {
  cells_.assign(row.cells.begin(), row.cells.end());
  numbers_.assign(row.numbers.begin(), row.numbers.end());
  for (std::string_view& cell : cells_) {
    if (missing_->has(cell, file_->style())) cell = cell.substr(0, 0);
  }
  if (!row.positions.empty() && missing_->has(0.0)) row.absent = row.absent.substr(0, 0);
  std::ranges::replace_if(
      numbers_, [&](double value) { return missing_->has(value); }, NAN);
  row.cells = cells_;
  row.numbers = numbers_;
  return row;
}

void ChunkReader::refuse(const BadRow& error) const {
  throw InputError(fmt::format("{}: {}", place(), error.what()));
}

}  // namespace shardboost
