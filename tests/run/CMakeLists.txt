shardboost_tests(run SOURCES checkpoint_test.cpp identity_test.cpp placement_test.cpp search_test.cpp LIBRARIES shardboost_run)
target_include_directories(run_tests PRIVATE ${PROJECT_SOURCE_DIR}/bench)
