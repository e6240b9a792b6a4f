shardboost_tests(params SOURCES params_test.cpp LIBRARIES shardboost_core)
