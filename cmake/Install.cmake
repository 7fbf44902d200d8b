# The shared libraries, and what `cmake --install` puts where.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The C libraries only ever gain functions. The C++ one's number is raised, with its symbol version,
# by any change that programs would have to be compiled again for. Asio's objects cross its boundary,
# so a distribution must also raise it when it moves to another Boost.
set(keyhole_c_abi 1)
set(keyhole_cxx_abi 2)
set(keyhole_revision ${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH})
set(described "${PROJECT_BINARY_DIR}/described")

function(keyhole_shared_library target name abi)
  add_library(${target} SHARED ${ARGN})
  keyhole_configure(${target})
  keyhole_hide_symbols(${target})
  set(exports "${PROJECT_SOURCE_DIR}/cmake/exports/${name}.map")
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} VERSION ${abi}.${keyhole_revision} SOVERSION ${abi}
    LINKER_LANGUAGE CXX LINK_DEPENDS "${exports}" INSTALL_RPATH "$ORIGIN")
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}" "LINKER:--no-undefined")
endfunction()

# One for all four layers, since they use more of each other than their API.
set(c_api "/c/[^/]*$")
keyhole_shared_library(keyhole_cxx_shared keyhole-cxx ${keyhole_cxx_abi})
foreach(layer registration rpcrdma client server)
  target_sources(keyhole_cxx_shared PRIVATE "$<FILTER:$<TARGET_OBJECTS:keyhole_${layer}>,EXCLUDE,${c_api}>")
endforeach()
target_link_libraries(keyhole_cxx_shared PRIVATE
  fmt::fmt PkgConfig::isal PkgConfig::sodium PkgConfig::uring Threads::Threads
  $<TARGET_NAME_IF_EXISTS:PkgConfig::verbs>)

keyhole_shared_library(keyhole_c_shared keyhole ${keyhole_c_abi}
  "$<FILTER:$<TARGET_OBJECTS:keyhole_client>,INCLUDE,${c_api}>")
target_link_libraries(keyhole_c_shared PRIVATE keyhole_cxx_shared)
install(TARGETS keyhole_cxx_shared keyhole_c_shared LIBRARY NAMELINK_SKIP)

# So that -lkeyhole serves both languages.
file(WRITE "${described}/libkeyhole.so" "/* GNU ld script */
INPUT(AS_NEEDED(libkeyhole.so.${keyhole_c_abi} libkeyhole-cxx.so.${keyhole_cxx_abi}))\n")
install(FILES "${described}/libkeyhole.so" TYPE LIB)
set(packages keyhole)

if(KEYHOLE_TIRPC)
  # Beyond the API it needs only these, which share no state with the other library's copies.
  keyhole_shared_library(keyhole_tirpc_shared keyhole-tirpc ${keyhole_c_abi} $<TARGET_OBJECTS:keyhole_tirpc>
    "$<FILTER:$<TARGET_OBJECTS:keyhole_rpcrdma>,INCLUDE,/(option_value|process_mark|text)\\.cpp>")
  target_link_libraries(keyhole_tirpc_shared PRIVATE keyhole_cxx_shared fmt::fmt PkgConfig::tirpc)
  install(TARGETS keyhole_tirpc_shared)
  list(APPEND packages keyhole-tirpc)
endif()

install(FILES "${PROJECT_BINARY_DIR}/include/registration/keyhole/version.h"
  DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/keyhole")
get_property(headers GLOBAL PROPERTY keyhole_public_headers)
foreach(header IN LISTS headers)
  cmake_path(GET header PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
  install(FILES "${header}" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/keyhole/${folder}")
endforeach()

# Both kinds of description find the rest from where they are, so that the tree can be moved.
set(cmake_folder "${CMAKE_INSTALL_LIBDIR}/cmake/keyhole")
configure_package_config_file(cmake/keyhole-config.cmake.in "${described}/keyhole-config.cmake"
  INSTALL_DESTINATION "${cmake_folder}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file("${described}/keyhole-config-version.cmake" COMPATIBILITY AnyNewerVersion)
install(FILES "${described}/keyhole-config.cmake" "${described}/keyhole-config-version.cmake"
  DESTINATION "${cmake_folder}")

file(RELATIVE_PATH libdir_to_includedir "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
foreach(package IN LISTS packages)
  configure_file(cmake/${package}.pc.in "${described}/${package}.pc" @ONLY)
  install(FILES "${described}/${package}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()

set(programs keyhole keyhole-server keyhole-fio)
if(KEYHOLE_BENCHMARKS)
  list(APPEND programs keyhole-bench)
endif()
foreach(target IN LISTS programs)
  if(TARGET ${target})
    install(TARGETS ${target} LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
  endif()
endforeach()
if(KEYHOLE_PROGRAMS)
  install(FILES server/program/keyhole-server.service DESTINATION lib/systemd/system)
endif()
if(KEYHOLE_FUSE)
  file(RELATIVE_PATH program "${CMAKE_INSTALL_FULL_SBINDIR}" "${CMAKE_INSTALL_FULL_BINDIR}/keyhole")
  foreach(helper mount.keyhole mount.fuse.keyhole)
    file(CREATE_LINK "${program}" "${described}/${helper}" SYMBOLIC)
    install(FILES "${described}/${helper}" TYPE SBIN)
  endforeach()
endif()

install(FILES README.md LICENSE TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs TYPE DOC)
