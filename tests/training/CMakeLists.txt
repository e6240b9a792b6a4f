shardboost_tests(training
  SOURCES ../support/tables.cpp harness.cpp naive_trainer.cpp row_list_test.cpp
          awkward_data_test.cpp equality_test.cpp memory_test.cpp oracle_test.cpp parameters_test.cpp
          hard_data_test.cpp model_kinds_test.cpp packing_test.cpp ranking_test.cpp resident_test.cpp sparse_test.cpp
          category_test.cpp column_block_test.cpp constraint_test.cpp mixture_test.cpp objective_test.cpp placement_test.cpp prediction_test.cpp resume_test.cpp
          random_splits_test.cpp target_means_test.cpp vector_leaves_test.cpp
  LIBRARIES shardboost_cpu shardboost_cuda shardboost_dist)
set_tests_properties(training PROPERTIES COST 100)  # the longest, so it starts first
