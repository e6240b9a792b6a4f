shardboost_tests(run SOURCES checkpoint_test.cpp identity_test.cpp search_test.cpp LIBRARIES shardboost_run)
