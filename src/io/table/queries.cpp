#include "io/table/queries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "core/data/levels.hpp"
#include "core/params/wording.hpp"
#include "io/table/side_files.hpp"
#include "io/text/cells.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// The first row from `row` on that starts a query. It stops early in one that is too long to be accepted.
std::int64_t query_start_from(const TableShare& share, std::int64_t row) {
  if (row == 0) return 0;
  const TableRows searched{row - 1, std::min<std::int64_t>(row + kMostQueryRows, share.total_rows)};
  std::optional<std::string> earlier;
  for (const Chunk& chunk : share.chunks_of(searched)) {
    const std::size_t position = share.maps[chunk.file].group.value();
    std::vector<Want> wants(position + 1);
    wants.back() = Want::cell;
    ChunkReader reader(share, chunk, wants);
    const TableRows rows = reader.within(searched);
    for (std::int64_t next = rows.begin; next < rows.end; ++next) {
      std::optional<std::string> query;
      try {
        reader.read(next, [&](const Row& cells) {
          query = parse_level(cells.cell(position), share.files[chunk.file]->style());
        });
      } catch (const InputError&) {
        return std::max(next, row);  // the first pass refuses this row, or an earlier one
      }
      if (next >= row && query != earlier) return next;
      earlier = std::move(query);
    }
  }
  return searched.end;
}

void take_queries_from_side_files(TableShare& share, Table& table) {
  if (!find_side_file(share, SideFile::queries)) {
    throw InputError(
        fmt::format("{}: ranking needs queries; name their column with {}, give each row a qid:, or "
                    "list their sizes in {}.query",
                    share.name(), option_name("group"), share.files[0]->name()));
  }
  const std::vector<std::int64_t> starts = read_query_files(share);
  const auto first = std::ranges::lower_bound(starts, share.mine.begin);
  const auto last = std::ranges::lower_bound(starts, share.mine.end);
  share.mine = {*first, *last};
  for (auto query = first; query != last; ++query) {
    const std::int64_t key = group_key(std::to_string(query - starts.begin()));
    table.groups.insert(table.groups.end(), query[1] - query[0], static_cast<double>(key));
  }
}

struct QueryStart {
  double key;
  std::int64_t row;
};

}  // namespace

void keep_queries_whole(Communicator& ranks, TableShare& share, Table& table) {
  table.has_queries = true;
  fail_together(ranks, [&] {
    if (std::ranges::any_of(share.maps, [](const ColumnMap& map) { return !map.group; })) {
      for (ColumnMap& map : share.maps) map.group.reset();
      take_queries_from_side_files(share, table);
    } else {
      share.mine = {query_start_from(share, share.mine.begin), query_start_from(share, share.mine.end)};
      share.mine.end = std::max(share.mine.begin, share.mine.end);
    }
  });
}

std::size_t check_queries(Communicator& ranks, const TableShare& share, const Table& table) {
  std::vector<QueryStart> mine;
  for (std::size_t row = 0; row < table.groups.size(); ++row) {
    if (row > 0 && table.groups[row] == table.groups[row - 1]) continue;
    mine.push_back({table.groups[row], table.first_row + static_cast<std::int64_t>(row)});
  }
  const std::vector<QueryStart> all = concatenate_over_ranks<QueryStart>(ranks, mine);

  fail_together(ranks, [&] {
    if (ranks.rank() != 0) return;
    std::unordered_set<double> seen;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const std::size_t rows = (i + 1 < all.size() ? all[i + 1].row : share.total_rows) - all[i].row;
      if (!seen.insert(all[i].key).second) {
        throw InputError(share.place(all[i].row) +
                         ": this query also has rows further up; sort the rows by query");
      }
      if (rows > kMostQueryRows) {
        throw InputError(fmt::format("{}: the query that starts here has more than {} rows; split it",
                                     share.place(all[i].row), kMostQueryRows));
      }
    }
  });
  return all.size();
}

}  // namespace shardboost
