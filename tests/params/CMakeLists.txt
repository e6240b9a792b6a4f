shardboost_tests(params SOURCES modelling_test.cpp params_test.cpp LIBRARIES shardboost_core)
