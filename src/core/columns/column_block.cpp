#include "core/columns/column_block.hpp"

#include "core/memory/workspace.hpp"

namespace shardboost {

void size_column_blocks(Capacity& capacity, const BlockSource& source) {
  size_dense_block(capacity, source);
  size_level_block(capacity, source);
  size_sparse_block(capacity, source);
}

ColumnBlocks take_column_blocks(const TableArenas& arenas, const Capacity& capacity) {
  ColumnBlocks blocks;
  for (const auto take : {take_dense_block, take_level_block, take_sparse_block}) {
    if (std::unique_ptr<ColumnBlock> block = take(arenas, capacity)) blocks.push_back(std::move(block));
  }
  return blocks;
}

}  // namespace shardboost
