# An engine must be built against the source of exactly the fio that loads it.
if(NOT EXISTS "${KEYHOLE_FIO_SOURCE}/config-host.h")
  message(FATAL_ERROR "KEYHOLE_FIO_SOURCE must name fio's source, after ./configure has run in it")
endif()

add_library(keyhole-fio MODULE engine.c layout.c options.c sharing.c)
keyhole_configure(keyhole-fio)
target_include_directories(keyhole-fio SYSTEM PRIVATE "${KEYHOLE_FIO_SOURCE}")
math(EXPR bits "8 * ${CMAKE_SIZEOF_VOID_P}")
target_compile_definitions(keyhole-fio PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64 BITS_PER_LONG=${bits})
target_compile_options(keyhole-fio PRIVATE
  "SHELL:-include ${KEYHOLE_FIO_SOURCE}/config-host.h"
  -Wno-sign-conversion -Wno-shadow) # fio's macros
target_link_libraries(keyhole-fio PRIVATE keyhole::client)
# fio has another Boost loaded, and unloads an engine while its threads still have destructors to run.
target_link_options(keyhole-fio PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:-z,nodelete")
