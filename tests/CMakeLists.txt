# Each test_*.c in c/ is a program. They link the core's objects, so they can reach its insides.

# Only Linux with glibc is sure to have cmocka and Mesa.
include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ stdio.h has_libraries)
if(has_libraries)
  find_library(CMOCKA_LIBRARY cmocka REQUIRED)
  find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
else()
  set(CMOCKA_LIBRARY "")
  set(CMOCKA_INCLUDE_DIR c/no_cmocka)
endif()
find_package(Threads REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS c/support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC c)
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_link_libraries(test_support PUBLIC restride_objects ${CMOCKA_LIBRARY} Threads::Threads
                      $<$<NOT:$<BOOL:${WIN32}>>:m>)

file(GLOB test_sources CONFIGURE_DEPENDS c/test_*.c c/gles/test_*.c)
if(NOT RESTRIDE_THREADS)
  list(FILTER test_sources EXCLUDE REGEX "/test_pool\\.c$")
endif()
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  list(FILTER test_sources EXCLUDE REGEX "/test_(apple|limits|pool|system)\\.c$")
endif()
if(NOT has_libraries)
  list(FILTER test_sources EXCLUDE REGEX "/test_(gles_[a-z]*|registry)\\.c$")
endif()
if(NOT has_libraries OR NOT RESTRIDE_FOR_X86_64 OR RESTRIDE_MAX_ISA STREQUAL c OR RESTRIDE_COMPACT)
  list(FILTER test_sources EXCLUDE REGEX "/test_walkthrough\\.c$") # which plans for SSSE3
endif()
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  if(name STREQUAL test_gles_chains)
    foreach(part compute unpacked packed)
      add_test(NAME ${name}_${part} COMMAND ${name} ${part})
    endforeach()
  else()
    add_test(NAME ${name} COMMAND ${name})
  endif()
endforeach()

if(TARGET test_walkthrough)
  target_compile_definitions(test_walkthrough PRIVATE
                             ARCHITECTURE_PAGE="${PROJECT_SOURCE_DIR}/docs/architecture.md")
endif()
if(TARGET test_apple)
  target_include_directories(test_apple PRIVATE c/no_sysctl)
endif()
if(has_libraries)
  include(gles.cmake)
endif()

# tests/run-mpi starts these under mpirun.
if(RESTRIDE_MPI)
  foreach(name test_communicators test_jobs test_plans)
    add_executable(${name} mpi/${name}.c)
    target_link_libraries(${name} PRIVATE restride_mpi_objects restride_objects test_support)
  endforeach()
endif()

# Without RESTRIDE_FUZZ, these are only compiled, for the warnings and the linter.
if(RESTRIDE_COMMAND AND has_libraries)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
endif()
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  if(RESTRIDE_FUZZ)
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  target_include_directories(fuzz_${name} PRIVATE c)
  if(name MATCHES "^(expression|planner)$")
    target_link_libraries(fuzz_${name} PRIVATE test_support)
  else()
    target_link_libraries(fuzz_${name} PRIVATE restride_files)
  endif()
endforeach()

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES TIMEOUT 600)
list(FILTER tests INCLUDE REGEX "chains|choices|layouts|limits|steps|stream")
set_tests_properties(${tests} PROPERTIES COST 1) # the long ones start first, so that none ends alone

# tests/command loads this into the command. It replaces glibc's malloc, so it cannot go with a
# sanitizer.
if(RESTRIDE_COMMAND AND has_libraries AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
  add_library(faults MODULE command/faults.c)
  set_target_properties(faults PROPERTIES C_VISIBILITY_PRESET default)
  target_compile_options(faults PRIVATE -Wno-pedantic -U_FILE_OFFSET_BITS)
  target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})
endif()

# Under ThreadSanitizer, most of the time would go to the reference, which starts no thread.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=thread")
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/graph/evaluate.c TARGET_DIRECTORY restride_objects
               APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=thread)
endif()
