shardboost_tests(search SOURCES search_test.cpp space_test.cpp tpe_test.cpp LIBRARIES shardboost_search shardboost_cpu)
