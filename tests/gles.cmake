# These play a caller with a context of its own.
add_library(test_spy STATIC c/gles/borrowed.c c/gles/spy.c)
target_link_libraries(test_spy PUBLIC test_support EGL GLESv2)
target_link_libraries(test_gles_context PRIVATE test_spy)
target_link_libraries(test_gles_drivers PRIVATE test_spy)

# A driver for RESTRIDE_GL_LIBRARY to name. What it does not define, the system's libraries supply.
set(fake_driver ${CMAKE_CURRENT_BINARY_DIR}/fake_driver)
foreach(name EGL GLESv2)
  string(TOLOWER fake_${name} target)
  add_library(${target} MODULE c/gles/${target}.c)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${fake_driver})
  target_link_libraries(${target} PRIVATE EGL GLESv2)
  target_link_options(${target} PRIVATE LINKER:--no-as-needed)
  add_dependencies(test_gles_loader ${target})
endforeach()
target_compile_definitions(test_gles_loader PRIVATE FAKE_DRIVER="${fake_driver}")
