# The libraries that the chosen parts need. All are Debian packages, and nothing is downloaded.

find_package(Boost 1.81 REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(uring REQUIRED IMPORTED_TARGET liburing)

macro(keyhole_find_for option name)
  if(${option})
    pkg_check_modules(${name} IMPORTED_TARGET ${ARGN})
    if(NOT ${name}_FOUND)
      string(JOIN " and " wanted ${ARGN})
      message(FATAL_ERROR "Install the development files of ${wanted}, or pass -D${option}=OFF")
    endif()
  endif()
endmacro()

keyhole_find_for(KEYHOLE_VERBS verbs libibverbs librdmacm)
keyhole_find_for(KEYHOLE_TIRPC tirpc libtirpc)
keyhole_find_for(KEYHOLE_FUSE fuse fuse3>=3.14)

if(KEYHOLE_PROGRAMS)
  find_package(CLI11 REQUIRED)
  find_package(nlohmann_json REQUIRED)
  find_package(spdlog REQUIRED)
endif()
