shardboost_tests(core SOURCES ../support/tables.cpp arithmetic_test.cpp table_test.cpp LIBRARIES shardboost_dist)
