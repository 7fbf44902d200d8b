add_library(verbs-rig OBJECT rig.cpp)
keyhole_configure(verbs-rig)

# Linked with rdma-core, so that it meets the fake only if that is preloaded.
add_executable(verbs-conformance conformance.cpp)
target_link_libraries(verbs-conformance PRIVATE verbs-rig PkgConfig::verbs fmt::fmt)

add_executable(fake-verbs-tests behaviour_test.cpp events_test.cpp misuse_test.cpp profile_test.cpp)
target_link_libraries(fake-verbs-tests PRIVATE verbs-rig fake-verbs GTest::gmock GTest::gtest_main)
target_compile_options(fake-verbs-tests PRIVATE -Og)
add_test(NAME fake-verbs-tests COMMAND fake-verbs-tests)

foreach(program verbs-conformance fake-verbs-tests)
  keyhole_configure(${program})
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
endforeach()
target_compile_options(fake-verbs-tests PRIVATE -Wno-sign-compare)
