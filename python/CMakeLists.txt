# The extension module, for the stable ABI of Python 3.11 and later.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB module_sources CONFIGURE_DEPENDS core/*.c)
Python_add_library(restride_module MODULE ${module_sources})
set_target_properties(restride_module PROPERTIES OUTPUT_NAME _core SUFFIX .abi3.so)
target_compile_definitions(restride_module PRIVATE Py_LIMITED_API=0x030B0000)
# Python's slots hold functions as data pointers, which ISO C does not allow.
target_compile_options(restride_module PRIVATE ${strict_warnings} -Wno-pedantic)
target_link_libraries(restride_module PRIVATE restride::static)

if(SKBUILD)
  install(TARGETS restride_module DESTINATION restride)
  install(TARGETS restride_command DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
