# The header, the libraries, the command, a CMake package and a pkg-config file.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(FILES ${public_headers} TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(TARGETS restride_shared restride_static EXPORT restride-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(RESTRIDE_COMMAND)
  install(TARGETS restride_command)
  install_manual(${CMAKE_INSTALL_DATAROOTDIR})
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/restride)
install(EXPORT restride-targets NAMESPACE restride:: DESTINATION ${package_dir})
configure_file(cmake/restride-config.cmake.in restride-config.cmake @ONLY)
write_basic_package_version_file(restride-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/restride-config.cmake
              ${PROJECT_BINARY_DIR}/restride-config-version.cmake DESTINATION ${package_dir})

# Paths start from the file's own place, so that `cmake --install --prefix` can move them.
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(pc_private "")
if(RESTRIDE_THREADS AND NOT WIN32)
  set(pc_private -pthread)
endif()
if(RESTRIDE_GPU AND CMAKE_DL_LIBS)
  string(APPEND pc_private " -l${CMAKE_DL_LIBS}")
endif()
configure_file(cmake/restride.pc.in restride.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/restride.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(RESTRIDE_MPI)
  install(FILES include/restride_mpi.h TYPE INCLUDE)
  install(TARGETS restride_mpi EXPORT restride-mpi-targets)
  install(EXPORT restride-mpi-targets NAMESPACE restride:: DESTINATION ${package_dir})
  configure_file(cmake/restride-mpi.pc.in restride-mpi.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/restride-mpi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
