# Builds inside restride's tree, or on its own against an installed restride.
cmake_minimum_required(VERSION 3.18)
project(restride_examples C)

if(NOT TARGET restride::restride)
  find_package(restride REQUIRED)
endif()

foreach(example copy chain windows workspace registry gpu)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE restride::restride)
endforeach()

add_executable(make_batch make_batch.c)

if(RESTRIDE_MPI)
  if(NOT TARGET restride::mpi)
    find_package(restride REQUIRED COMPONENTS mpi)
  endif()
  foreach(example mpi_pencils mpi_reshard)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} PRIVATE restride::mpi)
  endforeach()
endif()
