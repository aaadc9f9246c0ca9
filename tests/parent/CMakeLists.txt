# A project that takes restride into its own build, with habits that are hard on a subproject.
# tests/run-parent builds it, and looks at the result.
cmake_minimum_required(VERSION 3.18)
project(parent C)

option(CARELESS "Use flags that would change results, and names that would clash" OFF)
if(CARELESS)
  set(CMAKE_C_FLAGS "${CMAKE_C_FLAGS} -ffast-math -march=native -std=gnu99")
  add_compile_options(-fno-fast-math -ffp-contract=off) # CMake drops any later copy of these
  add_compile_options(-ffast-math -ffp-contract=fast -fshort-enums -funsigned-char -Werror=padded)
  if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    add_compile_options(-fsingle-precision-constant)
  endif()
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
  set(CMAKE_UNITY_BUILD ON)
  include_directories(.)
endif()

option(SMALL "Leave out all that can be" OFF)
if(SMALL)
  set(RESTRIDE_GPU OFF)
  set(RESTRIDE_PARSER OFF)
  set(RESTRIDE_MAX_ISA ssse3)
  set(RESTRIDE_COMPACT ON)
endif()

include(FetchContent)
FetchContent_Declare(restride SOURCE_DIR ${PROJECT_SOURCE_DIR}/../..)
FetchContent_MakeAvailable(restride)

add_compile_options(-Wno-padded)
add_executable(empty empty.c)
add_executable(copy ../../examples/copy.c)
target_link_libraries(copy PRIVATE restride::static)
install(TARGETS copy)

if(CARELESS)
  add_executable(digest digest.c clash.c)
  add_library(plugin MODULE ../../examples/copy.c)
  target_link_libraries(digest PRIVATE restride::static)
  target_link_libraries(plugin PRIVATE restride::static)
endif()
