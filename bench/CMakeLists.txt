# The yardstick as a library for run.py, and the benchmarks whose calls are too short for Python.

add_library(plain_copy MODULE ../cli/timing/plain_copy.c)
target_include_directories(plain_copy PRIVATE ../cli)
target_link_libraries(plain_copy PRIVATE restride::static restride_private)

add_executable(overheads programs/overheads.c)
add_executable(cliffs programs/cliffs.c ../cli/timing/plain_copy.c)
foreach(program overheads cliffs)
  target_include_directories(${program} PRIVATE ../cli)
  target_compile_options(${program} PRIVATE ${strict_warnings})
  target_link_libraries(${program} PRIVATE restride::static restride_private m)
endforeach()

if(RESTRIDE_MPI)
  find_library(FFTW_MPI_LIBRARY fftw3_mpi REQUIRED)
  add_executable(mpi_race programs/mpi_race.c)
  target_link_libraries(mpi_race PRIVATE restride::mpi ${FFTW_MPI_LIBRARY} fftw3 m)
  add_executable(mpi_planning programs/mpi_planning.c)
  target_link_libraries(mpi_planning PRIVATE restride_mpi_objects restride_objects m)
endif()
