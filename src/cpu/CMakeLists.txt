shardboost_component(cpu bin.cpp exchange.cpp gradient.cpp histogram.cpp leaf.cpp level.cpp memory.cpp partition.cpp ranking.cpp reweigh.cpp score.cpp sparse.cpp split.cpp vector_search.cpp
  tree/leaf_values.cpp tree/node_histograms.cpp tree/row_lists.cpp tree/sparse_lists.cpp tree/tile_lists.cpp tree/tree_grower.cpp tree/whole_trees.cpp)
target_link_libraries(shardboost_cpu PUBLIC shardboost_core PRIVATE Boost::headers)
# Nothing reads the floating-point flags, and a loop with a choice in it vectorizes only if they may change.
target_compile_options(shardboost_cpu PRIVATE -fno-trapping-math -fopenmp-simd)
