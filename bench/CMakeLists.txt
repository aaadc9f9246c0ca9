# The yardstick as a library for run.py, and the program that measures overheads.

add_library(plain_copy MODULE ../cli/plain_copy.c)
target_include_directories(plain_copy PRIVATE ../include)
target_link_libraries(plain_copy PRIVATE ${thread_library})

add_executable(overheads overheads.c)
target_compile_options(overheads PRIVATE ${strict_warnings})
target_link_libraries(overheads PRIVATE restride::static)
