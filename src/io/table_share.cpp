#include "io/table_share.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>

#include "core/parallel.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// Small enough to share among threads and to stay in cache, large enough that there are few to exchange.
constexpr std::size_t kPieceBytes = 1 << 20;

void open_files(const TableSource& source, bool several_ranks, FileExpectations expected, TableShare& share) {
  const std::vector<std::filesystem::path> paths = list_data_files(source.paths);
  for (const std::filesystem::path& path : paths) {
    std::error_code ignored;
    if (several_ranks && std::filesystem::is_other(path, ignored)) {
      throw InputError(path.string() + ": several ranks cannot share a pipe; save it as a file");
    }
    std::unique_ptr<TableFile> file = open_table_file(path, source, expected);
    if (file->columns().count == 0 && !file->columns().sparse) {
      share.warnings.push_back(path.string() + " is empty");
      continue;
    }
    if (share.files.empty() && expected.names.empty()) expected.names = file->columns().names;
    share.files.push_back(std::move(file));
  }
  if (share.files.empty())
    throw InputError(paths.front().string() + ": the file is empty, so there are no rows");
}

void check_same_files(Communicator& ranks, const TableShare& share) {
  std::vector<std::size_t> sizes;
  for (const auto& file : share.files) sizes.insert(sizes.end(), {file->body_size(), file->columns().count});
  const std::vector<Bytes> all = ranks.allgather(std::as_bytes(std::span(sizes)));
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank] == all[0]) continue;
    throw InputError(
        fmt::format("rank {} and rank 0 see different data in {}; give every host the same files", rank,
                    share.files[0]->name()));
  }
}

std::vector<Piece> cut_pieces(const TableShare& share, std::size_t rank, std::size_t ranks) {
  std::size_t total = 0;
  for (const auto& file : share.files) total += file->body_size();
  const std::size_t my_begin = total * rank / ranks;
  const std::size_t my_end = total * (rank + 1) / ranks;

  std::vector<Piece> pieces;
  std::size_t file_begin = 0;
  for (std::size_t file = 0; file < share.files.size(); ++file) {
    const std::size_t file_end = file_begin + share.files[file]->body_size();
    const std::size_t end = std::min(my_end, file_end);
    for (std::size_t begin = std::max(my_begin, file_begin); begin < end; begin += kPieceBytes) {
      pieces.push_back({file, begin - file_begin, std::min(begin + kPieceBytes, end) - file_begin});
    }
    file_begin = file_end;
  }
  return pieces;
}

// Goes through every rank's pieces in order, since each one's end tells how the next one starts.
void number_rows(std::span<const PieceSurvey> surveys, std::size_t my_first_piece, TableShare& share) {
  share.file_rows.assign(share.files.size(), 0);
  std::int64_t in_quotes = 0;
  for (std::size_t i = 0; i < surveys.size(); ++i) {
    const PieceSurvey& survey = surveys[i];
    if (i > 0 && survey.file != surveys[i - 1].file) in_quotes = 0;
    const std::int64_t rows = survey.rows[in_quotes];
    if (i < my_first_piece) {
      share.first_row += rows;
    } else if (i - my_first_piece < share.pieces.size()) {
      Piece& piece = share.pieces[i - my_first_piece];
      piece.starts_in_quotes = in_quotes != 0;
      piece.first_row = share.local_rows;
      piece.rows = rows;
      share.local_rows += rows;
    }
    share.file_rows[survey.file] += rows;
    share.total_rows += rows;
    in_quotes = survey.ends_in_quotes[in_quotes];
  }
  std::erase_if(share.pieces, [](const Piece& piece) { return piece.rows == 0; });
}

}  // namespace

TableShare share_table(Communicator& ranks, const TableSource& source, FileExpectations expected,
                       std::size_t sparse_columns) {
  TableShare share;
  fail_together(ranks, [&] { open_files(source, ranks.size() > 1, std::move(expected), share); });
  check_same_files(ranks, share);

  share.pieces = cut_pieces(share, ranks.rank(), ranks.size());
  std::vector<PieceSurvey> mine(share.pieces.size());
  fail_together(ranks, [&] {
    parallel_for(mine.size(), source.threads, [&](std::size_t i, int) {
      mine[i] = share.files[share.pieces[i].file]->survey(share.pieces[i]);
      mine[i].file = static_cast<std::int64_t>(share.pieces[i].file);
    });
  });
  const std::vector<PieceSurvey> all = concatenate_over_ranks<PieceSurvey>(ranks, mine);
  number_rows(all, sum_over_earlier_ranks(ranks, std::array<std::int64_t, 1>{std::ssize(mine)})[0], share);

  for (const PieceSurvey& survey : all)
    sparse_columns = std::max<std::size_t>(sparse_columns, survey.columns);
  for (const auto& file : share.files) {
    if (file->columns().sparse) file->widen(sparse_columns);
  }
  return share;
}

}  // namespace shardboost
