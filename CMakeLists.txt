cmake_minimum_required(VERSION 3.18)

# This comes before project(), which on Windows would choose Debug.
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}" is_top_level)
if(is_top_level AND NOT CMAKE_BUILD_TYPE
   AND (NOT DEFINED ENV{CMAKE_BUILD_TYPE} OR CMAKE_VERSION VERSION_LESS 3.22)) # which ignores that
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

file(STRINGS include/restride.h version REGEX "^#define RST_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(restride VERSION ${version} LANGUAGES C
        DESCRIPTION "Rearranges tensors at the speed of a copy")

option(RESTRIDE_THREADS "Build the thread pool" ON)
option(RESTRIDE_GPU "Build the back ends for OpenGL ES" ON)
option(RESTRIDE_PARSER "Build rst_parse" ON)
if(NOT DEFINED RESTRIDE_MAX_ISA) # as option() does, this leaves a parent's variable alone
  set(RESTRIDE_MAX_ISA "" CACHE STRING "The last instruction set to have kernels; empty for all")
endif()
option(RESTRIDE_COMPACT "Prefer small code to fast code" OFF)
option(RESTRIDE_INSTALL "Add the rules for installing" ${is_top_level})
option(RESTRIDE_COMMAND "Build the command" ${is_top_level})
option(RESTRIDE_FORMATS "Give the command each file format whose library is found" ON)
option(RESTRIDE_PYTHON "Build the Python module; pip does this" OFF)
option(RESTRIDE_MPI "Build restride_mpi, which needs MPI" OFF)
option(RESTRIDE_EXAMPLES "Build the examples" OFF)
option(RESTRIDE_TESTS "Build the tests, which need cmocka" OFF)
option(RESTRIDE_BENCH "Build what bench/ needs" OFF)
option(RESTRIDE_SIMDE "Emulate AVX-512 through SIMDe, to test its kernels on any x86-64" OFF)
option(RESTRIDE_FUZZ "Build the fuzz targets with the tests, which needs clang and ASan" OFF)
option(RESTRIDE_WERROR "Treat warnings as errors" OFF)

foreach(part COMMAND PYTHON EXAMPLES TESTS BENCH)
  if(RESTRIDE_${part} AND NOT (RESTRIDE_GPU AND RESTRIDE_PARSER))
    message(FATAL_ERROR "RESTRIDE_${part} needs RESTRIDE_GPU and RESTRIDE_PARSER. "
                        "For the library alone, set RESTRIDE_${part}=OFF.")
  endif()
endforeach()

set(thread_library "")
if(NOT RESTRIDE_THREADS)
  add_compile_definitions(RESTRIDE_NO_THREADS)
elseif(NOT WIN32)
  set(THREADS_PREFER_PTHREAD_FLAG ON)
  find_package(Threads REQUIRED)
  set(thread_library Threads::Threads)
endif()

include(cmake/flags.cmake)
include(cmake/names.cmake)
include(cmake/core.cmake)
if(RESTRIDE_MPI)
  include(cmake/mpi.cmake)
endif()

if(RESTRIDE_COMMAND)
  include(cmake/command.cmake)
endif()

if(RESTRIDE_INSTALL AND NOT SKBUILD)
  include(cmake/install.cmake)
endif()
if(RESTRIDE_PYTHON)
  add_subdirectory(python)
endif()

if(RESTRIDE_EXAMPLES)
  add_subdirectory(examples)
endif()
if(RESTRIDE_BENCH)
  add_subdirectory(bench)
endif()
if(RESTRIDE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
