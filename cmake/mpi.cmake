# restride::mpi. It compiles the few helpers that it needs again, since the core hides its own.

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C)

file(GLOB mpi_sources CONFIGURE_DEPENDS src/mpi/*.c)
give_file_flags(${mpi_sources})
add_library(restride_mpi_objects OBJECT ${mpi_sources})
target_compile_options(restride_mpi_objects PRIVATE ${strict_warnings})
target_link_libraries(restride_mpi_objects PUBLIC restride_private MPI::MPI_C)

add_library(restride_mpi SHARED $<TARGET_OBJECTS:restride_mpi_objects> src/base/arena.c
            src/base/bump.c src/base/error.c src/base/sized.c src/base/sort.c src/base/text.c)
target_link_libraries(restride_mpi PUBLIC restride::restride MPI::MPI_C PRIVATE restride_private)
set_target_properties(restride_mpi PROPERTIES EXPORT_NAME mpi VERSION ${PROJECT_VERSION} SOVERSION 0
                      INSTALL_RPATH $ORIGIN)
add_library(restride::mpi ALIAS restride_mpi)
