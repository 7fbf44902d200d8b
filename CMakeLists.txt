cmake_minimum_required(VERSION 3.25)
project(keyhole VERSION 0.1.0 DESCRIPTION "NFS over RDMA in user space" LANGUAGES C CXX)

option(KEYHOLE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(KEYHOLE_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(KEYHOLE_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

find_package(Boost 1.81 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(uring REQUIRED IMPORTED_TARGET liburing)
pkg_check_modules(verbs REQUIRED IMPORTED_TARGET libibverbs librdmacm)

include(cmake/Targets.cmake)

add_subdirectory(registration)
add_subdirectory(rpcrdma)
add_subdirectory(client)
add_subdirectory(server)
