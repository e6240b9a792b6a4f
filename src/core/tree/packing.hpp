#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tree/wave.hpp"

// What ranks exchange in a step. A tree lists the cells of its histograms that are sent, a cell being one bin
// of one feature, so nothing here depends on the kind of column. Each sum takes only the bits that its node's
// totals allow, and the ranks add up the packed words as they are. A step that has many empty cells first
// sums a flag for each cell, and then packs only those that some rank has rows in.
namespace shardboost {

inline constexpr std::uint32_t kTileCells = 512;  // a team packs this many cells at a time
inline constexpr std::uint32_t kWordBits = 64;
inline constexpr std::uint32_t kMostCarryBits = 16;
inline constexpr std::uint32_t kMostTileWords = kTileCells * 3 * kWordBits / (kWordBits - kMostCarryBits);

// The cells that one tree sends in one part, as the ascending places of their first words in a histogram.
struct CellList {
  const std::uint32_t* places = nullptr;
  std::uint32_t size = 0;
};

// With several parts, each rank gets the sums of one, which holds whole groups, and bids its best splits.
struct Packing {
  std::int64_t* words = nullptr;  // [part][build][tile]
  std::int64_t* flags = nullptr;  // [part][build][cell]
  // The first word of each build in a part, or with `skips_empty` of each [part][build][tile]; then their
  // end, and the words of the longest part.
  std::size_t* starts = nullptr;
  CellList* lists = nullptr;        // [tree][part]
  std::uint32_t* places = nullptr;  // of the lists, [tree][cell]
  Split* bids = nullptr;            // [new node][part]
  Load* second_loads = nullptr;     // Wave::loads_before of a second lane
  std::uint32_t ranks = 1;
  std::uint32_t parts = 1;
  std::uint32_t own_part = 0;
  std::uint32_t builds = 0;      // in this step
  std::uint32_t most_cells = 0;  // in any list
  bool skips_empty = false;

  // A value that goes on in the next word leaves room at the top of this one for the carries of its sum.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t payload_bits() const { return kWordBits - bits_in(ranks - 1); }
  // Enough for every rank to raise a flag, and a divisor of a word.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t flag_bits() const { return 1U << bits_in(bits_in(ranks) - 1); }
  [[nodiscard]] SHARDBOOST_HD std::size_t flag_words(std::size_t cells) const {
    return divide_up<std::size_t>(cells * flag_bits(), kWordBits);
  }
  [[nodiscard]] SHARDBOOST_HD std::uint32_t tile_words(std::uint32_t cells, std::uint32_t cell_bits) const {
    return divide_up(cells * cell_bits, payload_bits());
  }
  [[nodiscard]] SHARDBOOST_HD std::size_t list_words(std::uint32_t cells, std::uint32_t cell_bits) const {
    return std::size_t{cells / kTileCells} * tile_words(kTileCells, cell_bits) +
           tile_words(cells % kTileCells, cell_bits);
  }
  [[nodiscard]] SHARDBOOST_HD std::uint32_t list_tiles() const { return divide_up(most_cells, kTileCells); }
  [[nodiscard]] SHARDBOOST_HD std::uint32_t part_tiles() const { return builds * list_tiles(); }
  [[nodiscard]] SHARDBOOST_HD std::uint32_t start_count() const {
    return skips_empty ? parts * part_tiles() : builds;
  }
};

enum class Direction : std::uint8_t { out, in };
enum class TilePass : std::uint8_t { flag, pack, unpack };

SHARDBOOST_HD std::uint32_t part_of(std::uint32_t feature, std::uint32_t parts) {
  return feature / kGroupWidth % parts;
}

// The bits of each sum in a cell of one build. Gradients are raised by the largest size for each of their
// rows, so nothing is negative, and no sum over the ranks outgrows its bits.
struct CellWidths {
  std::uint32_t row_gradient;  // one row's is at most 2 to this power in size
  std::uint32_t rows;
  std::uint32_t gradient;
  std::uint32_t hessian;

  SHARDBOOST_HD CellWidths(const Wave& wave, const WorkItem& build) {
    const TreeScratch& tree = wave.tasks[build.tree].scratch;
    const Sums total = tree.nodes[tree.builds[build.index].node].sums;
    row_gradient = tree.state->gradient_scale.largest_split_bits(wave.table.total_rows);
    rows = bits_in(total.rows);
    gradient = rows + row_gradient + 1;
    hessian = wave.planes > kHessianPlane ? bits_in(total.hessian) : 0;
  }

  [[nodiscard]] SHARDBOOST_HD std::uint32_t cell() const { return rows + gradient + hessian; }
};

// Threads of a team may share the word.
SHARDBOOST_HD void set_bits(std::uint64_t& word, std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  auto* halves = reinterpret_cast<unsigned*>(&word);  // shared memory has no faster atomic for a whole word
  if (const auto low = static_cast<unsigned>(bits); low != 0) atomicOr(halves, low);
  if (const auto high = static_cast<unsigned>(bits >> 32); high != 0) atomicOr(halves + 1, high);
#else
  word |= bits;
#endif
}

// Goes through values of up to 63 bits that lie end to end in the low `payload` bits of words.
class BitCursor {
 public:
  SHARDBOOST_HD BitCursor(std::uint32_t first_bit, std::uint32_t payload)
      : word_(first_bit / payload), bit_(first_bit % payload), payload_(payload) {}

  SHARDBOOST_HD void write(std::uint64_t* words, std::uint64_t value, std::uint32_t width) {
    for (; bit_ + width > payload_; ++word_, bit_ = 0) {
      const std::uint32_t taken = payload_ - bit_;
      set_bits(words[word_], low_bits(value, taken) << bit_);
      value >>= taken;
      width -= taken;
    }
    set_bits(words[word_], value << bit_);
    bit_ += width;
  }

  // From words that have been summed over the ranks, so a word's last piece comes with its carries.
  SHARDBOOST_HD std::int64_t read(const std::int64_t* words, std::uint32_t width) {
    std::uint64_t value = 0;
    std::uint32_t done = 0;
    for (; bit_ + width - done > payload_; ++word_, bit_ = 0) {
      value += static_cast<std::uint64_t>(words[word_]) >> bit_ << done;
      done += payload_ - bit_;
    }
    value += low_bits(static_cast<std::uint64_t>(words[word_]) >> bit_, width - done) << done;
    bit_ += width - done;
    return static_cast<std::int64_t>(value);
  }

 private:
  static SHARDBOOST_HD std::uint64_t low_bits(std::uint64_t value, std::uint32_t count) {
    return value & ((std::uint64_t{1} << count) - 1);
  }

  std::uint32_t word_;
  std::uint32_t bit_;
  std::uint32_t payload_;
};

// Up to kTileCells cells of one build in one part. `index` counts the parts, the step's builds and their
// tiles. The `staged` words are the team's own, and there are kMostTileWords of them.
class PackedTile {
 public:
  SHARDBOOST_HD PackedTile(const Wave& wave, const Packing& packing, std::uint32_t index)
      : packing_(packing),
        index_(index),
        part_(index / packing.part_tiles()),
        build_(index % packing.part_tiles() / packing.list_tiles()),
        tile_(index % packing.list_tiles()),
        work_(wave.locate_build(build_)),
        widths_(wave, work_),
        planes_(wave.planes),
        group_words_(std::size_t{wave.table.dense.group_starts[wave.table.dense.groups()]} * wave.planes *
                     kGroupWidth),
        histogram_(wave.part(wave.built, build_, 0)),
        flags_(packing.flags + packing.flag_words(std::size_t{tile_} * kTileCells) +
               (std::size_t{part_} * packing.builds + build_) * packing.flag_words(packing.most_cells)) {
    const CellList list = packing.lists[work_.tree * packing.parts + part_];
    const std::uint32_t first = lesser(tile_ * kTileCells, list.size);
    cells_ = {list.places + first, lesser(list.size - first, kTileCells)};
  }

  template <class Team>
  SHARDBOOST_HD void run(const Team& team, TilePass pass, std::uint64_t* staged) const {
    if (pass == TilePass::flag) return flag(team, staged);
    if (pass == TilePass::pack) return pack(team, staged);
    unpack(team);
  }

  // By the summed flags.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t occupied_words() const {
    const std::uint32_t bits = packing_.flag_bits();
    const std::uint64_t lowest = ~std::uint64_t{0} / ((std::uint64_t{1} << bits) - 1);  // of each flag
    std::uint32_t occupied = 0;
    for (std::size_t i = 0, words = packing_.flag_words(cells_.size); i < words; ++i) {
      auto word = static_cast<std::uint64_t>(flags_[i]);
      for (std::uint32_t shift = 1; shift < bits; shift *= 2) word |= word >> shift;
      occupied += count_bits(word & lowest);
    }
    return packing_.tile_words(occupied, widths_.cell());
  }

 private:
  static SHARDBOOST_HD std::uint32_t count_bits(std::uint64_t word) {
#ifdef __CUDA_ARCH__
    return __popcll(word);
#else
    return __builtin_popcountll(word);
#endif
  }

  [[nodiscard]] SHARDBOOST_HD std::size_t lanes_at(std::uint32_t place) const {
    return place < group_words_ ? kGroupWidth : 1;
  }

  [[nodiscard]] SHARDBOOST_HD std::int64_t* words() const {
    const std::size_t* starts = packing_.starts;
    std::int64_t* part = packing_.words + part_ * starts[packing_.start_count() + 1];
    if (packing_.skips_empty) return part + (starts[index_] - starts[part_ * packing_.part_tiles()]);
    return part + starts[build_] + std::size_t{tile_} * packing_.tile_words(kTileCells, widths_.cell());
  }

  // Calls visit(place, a cursor at its sums) for each cell that is sent, and returns their number.
  template <class Team, class Visit>
  [[nodiscard]] SHARDBOOST_HD std::uint32_t for_each_sent(const Team& team, Visit visit) const {
    const std::uint32_t payload = packing_.payload_bits();
    const auto visit_at = [&](std::uint32_t i, std::uint32_t before) {
      visit(cells_.places[i], BitCursor(before * widths_.cell(), payload));
    };
    if (!packing_.skips_empty) {
      team.for_each(cells_.size, [&](std::uint32_t i) { visit_at(i, i); });
      return cells_.size;
    }
    const std::uint32_t bits = packing_.flag_bits();
    const auto is_occupied = [&](std::uint32_t i) -> std::uint32_t {
      return BitCursor(i * bits, kWordBits).read(flags_, bits) != 0 ? 1 : 0;
    };
    const auto visit_occupied = [&](std::uint32_t i, std::uint32_t before) {
      if (is_occupied(i) != 0) visit_at(i, before);
    };
    const auto always = [](std::uint32_t) { return true; };
    return team.take_prefix(cells_.size, is_occupied, always, visit_occupied).weight;
  }

  template <class Team>
  SHARDBOOST_HD void flag(const Team& team, std::uint64_t* staged) const {
    const std::uint32_t bits = packing_.flag_bits();
    const auto words = static_cast<std::uint32_t>(packing_.flag_words(cells_.size));
    team.for_each(words, [&](std::uint32_t i) { staged[i] = 0; });
    team.for_each(cells_.size, [&](std::uint32_t i) {
      const std::uint32_t place = cells_.places[i];
      if (histogram_[place + kRowsPlane * lanes_at(place)] != 0)
        BitCursor(i * bits, kWordBits).write(staged, 1, bits);
    });
    team.for_each(words, [&](std::uint32_t i) { flags_[i] = static_cast<std::int64_t>(staged[i]); });
  }

  template <class Team>
  SHARDBOOST_HD void pack(const Team& team, std::uint64_t* staged) const {
    std::int64_t* packed = words();
    team.for_each(packing_.tile_words(cells_.size, widths_.cell()), [&](std::uint32_t i) { staged[i] = 0; });
    const std::uint32_t sent = for_each_sent(team, [&](std::uint32_t place, BitCursor cursor) {
      const Sums sums = read_cell(histogram_ + place, planes_, lanes_at(place));
      if (sums.rows == 0) return;
      cursor.write(staged, sums.rows, widths_.rows);
      cursor.write(staged, sums.gradient + (sums.rows << widths_.row_gradient), widths_.gradient);
      if (widths_.hessian != 0) cursor.write(staged, sums.hessian, widths_.hessian);
    });
    team.for_each(packing_.tile_words(sent, widths_.cell()),
                  [&](std::uint32_t i) { packed[i] = static_cast<std::int64_t>(staged[i]); });
  }

  template <class Team>
  SHARDBOOST_HD void unpack(const Team& team) const {
    const std::int64_t* packed = words();
    (void)for_each_sent(team, [&](std::uint32_t place, BitCursor cursor) {
      Sums sums;
      sums.rows = cursor.read(packed, widths_.rows);
      sums.gradient = cursor.read(packed, widths_.gradient) - (sums.rows << widths_.row_gradient);
      if (widths_.hessian != 0) sums.hessian = cursor.read(packed, widths_.hessian);
      write_cell(histogram_ + place, planes_, sums, lanes_at(place));
    });
  }

  const Packing& packing_;
  std::uint32_t index_;
  std::uint32_t part_;
  std::uint32_t build_;
  std::uint32_t tile_;  // within the build
  WorkItem work_;
  CellWidths widths_;
  std::uint32_t planes_;
  std::size_t group_words_;  // after these, a cell's planes lie side by side
  std::int64_t* histogram_;
  std::int64_t* flags_;
  CellList cells_;
};

// The tiles that a pass visits. A rank unpacks only its own part.
struct TileRange {
  std::uint32_t first;
  std::uint32_t count;

  TileRange(const Packing& packing, TilePass pass)
      : first(pass == TilePass::unpack ? packing.own_part * packing.part_tiles() : 0),
        count((pass == TilePass::unpack ? 1 : packing.parts) * packing.part_tiles()) {}
};

// Sets Packing::starts, and returns the words of the longest part. With `skips_empty`, each start must hold
// its tile's occupied words.
template <class Team>
SHARDBOOST_HD std::size_t lay_out_packing(const Team& team, const Wave& wave, const Packing& packing) {
  std::size_t* starts = packing.starts;
  const std::uint32_t count = packing.start_count();
  const auto words_of = [&](std::uint32_t i) {
    if (packing.skips_empty) return starts[i];
    const WorkItem build = wave.locate_build(i);
    std::uint32_t cells = 0;
    for (std::uint32_t part = 0; part < packing.parts; ++part)
      cells = greater(cells, packing.lists[build.tree * packing.parts + part].size);
    return packing.list_words(cells, CellWidths(wave, build).cell());
  };
  const auto all = team.take_prefix(
      count, words_of, [](std::size_t) { return true; },
      [&](std::uint32_t i, std::size_t before) { starts[i] = before; });
  team.once([&] {
    starts[count] = all.weight;
    const std::uint32_t in_part = packing.skips_empty ? packing.part_tiles() : count;
    std::size_t longest = 0;
    for (std::uint32_t i = 0; i < count; i += in_part)
      longest = greater(longest, starts[i + in_part] - starts[i]);
    starts[count + 1] = longest;
  });
  return starts[count + 1];
}

// Bids this rank's best split of one of the wave's new nodes, among zeros, or takes in all ranks' bids.
SHARDBOOST_HD void move_bids(const Wave& wave, const Packing& packing, std::uint32_t new_node,
                             Direction direction) {
  const WorkItem work = wave.locate(new_node, [](const Load& load) { return load.new_nodes; });
  const TreeTask& task = wave.tasks[work.tree];
  const NodeIndex index = task.scratch.state->first_new() + work.index;
  const Node& node = task.scratch.nodes[index];
  const bool searched = can_split(task, node.sums.rows, node.depth);
  Split* bids = packing.bids + std::size_t{new_node} * packing.parts;
  for (std::uint32_t part = 0; part < packing.parts; ++part) {
    if (direction == Direction::out) {
      bids[part] = searched && part == packing.own_part
                       ? wave.proposal(task.scratch, index, wave.best_search(task.scratch, index))
                       : Split{};
    } else if (bids[part].exists()) {
      wave.proposal(task.scratch, index, bids[part].condition.feature / kGroupWidth) = bids[part];
    }
  }
}

}  // namespace shardboost
