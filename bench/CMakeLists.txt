# The yardstick as a library for run.py, and the benchmarks whose calls are too short for Python.

add_library(plain_copy MODULE ../cli/plain_copy.c)
target_include_directories(plain_copy PRIVATE ../include)
target_link_libraries(plain_copy PRIVATE ${thread_library})

add_executable(overheads overheads.c)
add_executable(cliffs cliffs.c ../cli/plain_copy.c)
foreach(program overheads cliffs)
  target_include_directories(${program} PRIVATE ../cli)
  target_compile_options(${program} PRIVATE ${strict_warnings})
  target_link_libraries(${program} PRIVATE restride::static m)
endforeach()
