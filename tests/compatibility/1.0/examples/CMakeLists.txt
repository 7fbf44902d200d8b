# A project of its own, to copy from. It finds an installed Keyhole, or with -DKEYHOLE_GIT=URL
# builds one along with itself.
cmake_minimum_required(VERSION 3.25)
project(keyhole-examples LANGUAGES C CXX)

if(TARGET keyhole::client)
  # Keyhole's own tests are building this.
elseif(KEYHOLE_GIT)
  set(KEYHOLE_GIT_TAG main CACHE STRING "A branch, a tag or a commit")
  include(FetchContent)
  FetchContent_Declare(keyhole GIT_REPOSITORY "${KEYHOLE_GIT}" GIT_TAG "${KEYHOLE_GIT_TAG}")
  FetchContent_MakeAvailable(keyhole)
else()
  find_package(keyhole 1.0 REQUIRED)
endif()

add_executable(read-file read_file.cpp)
target_link_libraries(read-file PRIVATE keyhole::client)

add_executable(read-file-c read_file.c)
target_link_libraries(read-file-c PRIVATE keyhole::client)

add_executable(window window.cpp)
target_link_libraries(window PRIVATE keyhole::rpcrdma)

add_executable(service service.cpp)
target_link_libraries(service PRIVATE keyhole::rpcrdma)

add_executable(strategy strategy.cpp)
target_link_libraries(strategy PRIVATE keyhole::client)

find_program(RPCGEN rpcgen)
if(RPCGEN AND TARGET keyhole::tirpc)
  set(parts sort.h sort_xdr.c sort_clnt.c sort_svc.c)
  list(TRANSFORM parts PREPEND "${CMAKE_CURRENT_BINARY_DIR}/")
  add_custom_command(OUTPUT ${parts}
    COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/rpcgen/sort.x" .
    COMMAND "${CMAKE_COMMAND}" -E rm -f ${parts}
    COMMAND "${RPCGEN}" -h -o sort.h sort.x
    COMMAND "${RPCGEN}" -c -o sort_xdr.c sort.x
    COMMAND "${RPCGEN}" -l -o sort_clnt.c sort.x
    COMMAND "${RPCGEN}" -m -o sort_svc.c sort.x
    DEPENDS rpcgen/sort.x
    VERBATIM)
  add_library(sort-stubs STATIC ${parts})
  target_include_directories(sort-stubs SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(sort-stubs PUBLIC keyhole::tirpc)

  foreach(end client server)
    add_executable(sort-${end} rpcgen/${end}.c)
    target_link_libraries(sort-${end} PRIVATE sort-stubs)
  endforeach()
endif()
