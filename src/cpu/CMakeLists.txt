shardboost_component(cpu bin.cpp gradient.cpp histogram.cpp leaf.cpp memory.cpp partition.cpp score.cpp split.cpp)
target_link_libraries(shardboost_cpu PUBLIC shardboost_core PRIVATE Boost::headers)
