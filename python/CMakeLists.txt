# The extension module, for the stable ABI of Python 3.11 and later. A free-threaded Python has no
# stable ABI, and gets a module for its own version.

if(CMAKE_CROSSCOMPILING_EMULATOR) # FindPython would run the interpreter without it
  find_package(Python 3.11 REQUIRED COMPONENTS Development.Module)
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
execute_process(
  COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} ${Python_EXECUTABLE} -c
          "from sysconfig import get_config_var as get; get('Py_GIL_DISABLED') and print(get('EXT_SUFFIX'))"
  OUTPUT_VARIABLE free_threaded_suffix OUTPUT_STRIP_TRAILING_WHITESPACE)

file(GLOB module_sources CONFIGURE_DEPENDS core/*.c)
add_library(restride_module MODULE ${module_sources})
if(free_threaded_suffix)
  set(suffix ${free_threaded_suffix})
  target_link_libraries(restride_module PRIVATE Python::Module)
elseif(WIN32)
  # Python::Module would tie it to one version's DLL, and Python::SABIModule needs CMake 3.26.
  set(suffix .pyd)
  find_library(Python_SABI_LIBRARY python3 HINTS ${Python_LIBRARY_DIRS})
  target_include_directories(restride_module SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
  target_link_libraries(restride_module PRIVATE ${Python_SABI_LIBRARY})
else()
  set(suffix .abi3.so)
  target_link_libraries(restride_module PRIVATE Python::Module)
endif()
set_target_properties(restride_module PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX ${suffix})

# On Windows, the two kinds of Python share their headers, which must be told the kind.
target_compile_definitions(restride_module PRIVATE
  $<IF:$<BOOL:${free_threaded_suffix}>,Py_GIL_DISABLED=1,Py_LIMITED_API=0x030B0000>)
# Python's slots hold functions as data pointers, which ISO C does not allow.
target_compile_options(restride_module PRIVATE ${strict_warnings} -Wno-pedantic)
target_link_libraries(restride_module PRIVATE restride::static)

if(SKBUILD)
  install(TARGETS restride_module DESTINATION restride)
  install(TARGETS restride_command DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
