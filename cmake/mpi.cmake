# restride::mpi. The shared core hides its lowering and its CPU engine, so this library takes
# a copy of them from the archive, and hides that in turn.

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C)

file(GLOB_RECURSE mpi_sources CONFIGURE_DEPENDS src/mpi/*.c)
give_file_flags(${mpi_sources})
add_library(restride_mpi_objects OBJECT ${mpi_sources})
target_compile_options(restride_mpi_objects PRIVATE ${strict_warnings})
target_link_libraries(restride_mpi_objects PUBLIC restride_private MPI::MPI_C)

add_library(restride_mpi SHARED $<TARGET_OBJECTS:restride_mpi_objects>)
set_target_properties(restride_mpi PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(restride_mpi PUBLIC restride::restride MPI::MPI_C PRIVATE restride::static)
if(APPLE)
  target_link_options(restride_mpi PRIVATE LINKER:-exported_symbol,_rst_mpi_*)
else()
  target_link_options(restride_mpi PRIVATE LINKER:--exclude-libs,librestride.a)
endif()
set_target_properties(restride_mpi PROPERTIES EXPORT_NAME mpi VERSION ${PROJECT_VERSION} SOVERSION 0
                      INSTALL_RPATH $ORIGIN)
add_library(restride::mpi ALIAS restride_mpi)
