# The core, compiled once: restride::restride (shared) and restride::static.

file(GLOB core_sources CONFIGURE_DEPENDS
     src/base/*.c src/graph/*.c src/expr/*.c src/reference/*.c src/region/*.c src/lower/*.c
     src/kernels/*.c src/cpu/*.c src/cpu/plan/*.c src/cpu/exec/*.c src/cpu/sys/*.c
     src/cpu/in_place/*.c
     src/gpu/plan/*.c src/gpu/exec/*.c src/glsl/*.c src/gles/*.c src/api/*.c
     src/registry/*.c src/stream/*.c)
if(RESTRIDE_THREADS)
  list(FILTER core_sources EXCLUDE REGEX "/pool_none\\.c$")
else()
  list(FILTER core_sources EXCLUDE REGEX "/pool\\.c$")
endif()
if(EMSCRIPTEN)
  list(FILTER core_sources EXCLUDE REGEX "/gles/loader\\.c$|/in_place/")
  list(TRANSFORM core_sources REPLACE "/gles/egl\\.c$" "/gles/web/webgl.c")
  list(TRANSFORM core_sources REPLACE "/cpu/sys/system\\.c$" "/cpu/sys/web/system.c")
endif()

add_library(restride_objects OBJECT ${core_sources})
target_include_directories(restride_objects PUBLIC include src)
target_compile_options(restride_objects PRIVATE ${strict_warnings})
if(EMSCRIPTEN)
  # No layout spans more than PTRDIFF_MAX bytes, so the kernels' counts and steps fit one.
  target_compile_options(restride_objects PRIVATE -Wno-shorten-64-to-32)
endif()
target_link_libraries(restride_objects PUBLIC ${thread_library} ${CMAKE_DL_LIBS})

# The shaders' functions are compiled in, as the bytes of an array.
set(glsl ${PROJECT_SOURCE_DIR}/src/glsl/library.glsl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${glsl})
file(READ ${glsl} glsl_bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1,\n" glsl_bytes "${glsl_bytes}")
string(REPLACE "0x0d,\n" "" glsl_bytes "${glsl_bytes}")
file(CONFIGURE OUTPUT generated/library.glsl.inc CONTENT "${glsl_bytes}")
target_include_directories(restride_objects PRIVATE ${PROJECT_BINARY_DIR}/generated)

# The kernels unroll what is worth it; -O3 would double their size. The element steps rely on the
# compiler's vectoriser, at any level of optimisation.
set(kernel_options $<$<CONFIG:Release>:-O2>)
set(step_options ${kernel_options} -ftree-vectorize -fno-trapping-math)
if(RESTRIDE_FUZZ) # the same checks in less code, which takes half as long to compile
  set(smaller_checks -fsanitize-address-outline-instrumentation -fsanitize-trap=undefined
                     -Wno-pass-failed)
  list(APPEND kernel_options ${smaller_checks})
  list(APPEND step_options ${smaller_checks})
endif()
if(EMSCRIPTEN)
  list(APPEND kernel_options -msimd128 -mbulk-memory)
  set(step_options -Os) # in vectors they would be a tenth of the module; chains have their own
endif()

# add_kernels(FILE OPTION...): only an instruction set's own files are compiled for it, so one binary
# runs on any CPU of the family.
function(add_kernels file)
  target_sources(restride_objects PRIVATE src/kernels/${file})
  set_source_files_properties(src/kernels/${file} PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

add_kernels(c/portable.c ${kernel_options})
add_kernels(c/portable_casts.c ${step_options})
add_kernels(c/portable_steps.c ${step_options})
if(EMSCRIPTEN)
  target_compile_definitions(restride_objects PRIVATE RESTRIDE_WASM)
  add_kernels(wasm/simd128.c ${kernel_options})
  add_kernels(wasm/simd128_steps.c ${kernel_options})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  target_compile_definitions(restride_objects PRIVATE RESTRIDE_X86)
  set(avx512 -mavx512bw -mavx512vl -mavx512dq)
  set(vbmi -mavx512vbmi)
  if(RESTRIDE_SIMDE)
    target_compile_definitions(restride_objects PRIVATE RESTRIDE_SIMDE)
    set(avx512 -mavx2 -Wno-psabi)
    set(vbmi)
  endif()
  add_kernels(x86/ssse3.c ${kernel_options} -mssse3)
  add_kernels(x86/avx2.c ${kernel_options} -mavx2)
  add_kernels(x86/ssse3_steps.c ${kernel_options} -mssse3)
  add_kernels(x86/avx2_steps.c ${step_options} -mavx2 -mf16c)
  add_kernels(x86/avx512bw.c ${kernel_options} ${avx512})
  add_kernels(x86/avx512bw_steps.c ${kernel_options} ${avx512} -mf16c)
  add_kernels(x86/avx512bw_loops.c ${step_options} ${avx512} -mprefer-vector-width=512)
  add_kernels(x86/avx512vbmi.c ${kernel_options} ${avx512} ${vbmi})
  add_kernels(x86/avx512vbmi_lanes.c ${kernel_options} ${avx512} ${vbmi})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  target_compile_definitions(restride_objects PRIVATE RESTRIDE_NEON)
  add_kernels(arm/neon.c ${kernel_options})
  add_kernels(arm/neon_steps.c ${step_options})
endif()

add_library(restride_shared SHARED $<TARGET_OBJECTS:restride_objects>)
set_target_properties(restride_shared PROPERTIES OUTPUT_NAME restride EXPORT_NAME restride
                      VERSION ${PROJECT_VERSION} SOVERSION 0)

if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND CMAKE_OBJCOPY)
  # Workers outlive dlclose, so their code must stay.
  target_link_options(restride_shared PRIVATE LINKER:-z,nodelete)

  # An archive exports every global symbol. As one object, it can keep all but rst_* to itself.
  set(static_objects ${PROJECT_BINARY_DIR}/restride_core.o)
  add_custom_command(
    OUTPUT ${static_objects}
    COMMAND ${CMAKE_LINKER} -r -o ${static_objects} $<TARGET_OBJECTS:restride_objects>
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${static_objects}
    DEPENDS restride_objects $<TARGET_OBJECTS:restride_objects>
    COMMAND_EXPAND_LISTS VERBATIM)
else()
  set(static_objects $<TARGET_OBJECTS:restride_objects>)
endif()
add_library(restride_static STATIC ${static_objects})
set_target_properties(restride_static PROPERTIES
                      OUTPUT_NAME restride EXPORT_NAME static LINKER_LANGUAGE C)

foreach(library restride_shared restride_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${thread_library} ${CMAKE_DL_LIBS})
endforeach()
add_library(restride::restride ALIAS restride_shared)
add_library(restride::static ALIAS restride_static)
