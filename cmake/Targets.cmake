# How Keyhole's libraries and programs are declared.

set(keyhole_warnings
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion
  $<$<COMPILE_LANGUAGE:CXX>:-Wold-style-cast> $<$<COMPILE_LANGUAGE:CXX>:-Woverloaded-virtual>
  -Wimplicit-fallthrough -Wformat=2
  # Designated initializers that leave the other fields at their defaults are the house style.
  -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  list(APPEND keyhole_warnings -Wno-restrict) # GCC bug 105651 reports "a" + std::string
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_UNITY_BUILD)
  list(APPEND keyhole_warnings -Wno-subobject-linkage) # it takes each source for a header
endif()
if(KEYHOLE_WERROR)
  list(APPEND keyhole_warnings -Werror)
endif()

function(keyhole_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE ${keyhole_warnings})
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)"
    POSITION_INDEPENDENT_CODE ON
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
    ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
  # Without this, position-independent code may not inline its own functions.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endfunction()

function(keyhole_hide_symbols target)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# Declares keyhole::<layer> for the top-level folder of that name. Its headers are included as
# "keyhole/<layer>/...", through a link that only its dependents have on their include path, so an
# include that points against the layers does not compile.
function(keyhole_library layer)
  set(root "${PROJECT_BINARY_DIR}/include/${layer}")
  file(MAKE_DIRECTORY "${root}/keyhole")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${layer}" "${root}/keyhole/${layer}" SYMBOLIC)

  add_library(keyhole_${layer} STATIC ${ARGN})
  add_library(keyhole::${layer} ALIAS keyhole_${layer})
  target_include_directories(keyhole_${layer} PUBLIC "$<BUILD_INTERFACE:${root}>")
  keyhole_configure(keyhole_${layer})
  keyhole_hide_symbols(keyhole_${layer})
  if(KEYHOLE_INSTALL) # the shared libraries pick single objects
    set_target_properties(keyhole_${layer} PROPERTIES UNITY_BUILD OFF)
  endif()
endfunction()

# Names the headers of the current folder that are installed. The shared libraries export what they
# declare between their visibility pragmas, and nothing else.
function(keyhole_public_headers)
  list(TRANSFORM ARGN PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
  set_property(GLOBAL APPEND PROPERTY keyhole_public_headers ${ARGN})
endfunction()

function(keyhole_program name)
  add_executable(${name} ${ARGN})
  keyhole_configure(${name})
endfunction()
