keyhole_test(adapter-tests adapter.cpp capabilities_test.cpp device_events_test.cpp providers_test.cpp)
target_link_libraries(adapter-tests PRIVATE fake-verbs nlohmann_json::nlohmann_json)
