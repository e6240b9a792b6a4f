shardboost_tests(search SOURCES space_test.cpp tpe_test.cpp LIBRARIES shardboost_search)
