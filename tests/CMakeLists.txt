# Each c/test_*.c is a program. They link the core's objects, so they can reach its insides.

find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_package(Threads REQUIRED)

add_library(test_support STATIC c/support.c c/trial.c c/coverage.c c/chains.c c/layouts.c c/numbers.c
            c/random_steps.c c/resident.c c/streamed.c)
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_link_libraries(test_support PUBLIC restride_objects ${CMOCKA_LIBRARY} Threads::Threads m)

file(GLOB test_sources CONFIGURE_DEPENDS c/test_*.c)
if(NOT RESTRIDE_THREADS)
  list(FILTER test_sources EXCLUDE REGEX "/test_pool\\.c$")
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

# These play a caller with a context of its own.
add_library(test_spy STATIC c/borrowed.c c/spy.c)
target_link_libraries(test_spy PUBLIC test_support EGL GLESv2)
target_link_libraries(test_gles_context PRIVATE test_spy)
target_link_libraries(test_gles_drivers PRIVATE test_spy)

# A driver for RESTRIDE_GL_LIBRARY to name. What it does not define, the system's libraries supply.
set(fake_driver ${CMAKE_CURRENT_BINARY_DIR}/fake_driver)
foreach(name EGL GLESv2)
  string(TOLOWER fake_${name} target)
  add_library(${target} MODULE c/${target}.c)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${fake_driver})
  target_link_libraries(${target} PRIVATE EGL GLESv2)
  target_link_options(${target} PRIVATE LINKER:--no-as-needed)
  add_dependencies(test_gles_loader ${target})
endforeach()
target_compile_definitions(test_gles_loader PRIVATE FAKE_DRIVER="${fake_driver}")

# tests/spread starts these under mpirun.
if(RESTRIDE_MPI)
  foreach(name test_jobs test_plans)
    add_executable(${name} mpi/${name}.c)
    target_include_directories(${name} PRIVATE c)
    target_link_libraries(${name} PRIVATE restride_mpi_objects restride_objects test_support)
  endforeach()
endif()

# Without RESTRIDE_FUZZ, these are only compiled, for the warnings and the linter.
if(RESTRIDE_COMMAND)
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

# tests/command loads this into the command. It replaces malloc, so it cannot go with a sanitizer.
if(RESTRIDE_COMMAND AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
  add_library(faults MODULE command/faults.c)
  set_target_properties(faults PROPERTIES C_VISIBILITY_PRESET default)
  target_compile_options(faults PRIVATE -Wno-pedantic -U_FILE_OFFSET_BITS)
  target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})
endif()
