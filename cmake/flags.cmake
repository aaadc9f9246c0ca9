# How all of restride's code is compiled, whatever the flags of a project that includes it.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_UNITY_BUILD OFF) # files have flags of their own, and private names in common
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS OFF)

if(WIN32)
  add_compile_definitions(WIN32_LEAN_AND_MEAN _CRT_SECURE_NO_WARNINGS _CRT_NONSTDC_NO_WARNINGS)
else()
  add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
endif()

# gnu_flags(VARIABLE FLAG...) appends flags as gcc spells them. clang-cl wants a prefix for those.
function(gnu_flags variable)
  if(CMAKE_C_COMPILER_ID STREQUAL "MSVC")
    return()
  elseif(MSVC)
    list(TRANSFORM ARGN PREPEND /clang:)
  endif()
  set(${variable} ${${variable}} ${ARGN} PARENT_SCOPE)
endfunction()

# is_defined(VARIABLE MACRO) asks the compiler, which knows its target better than CMake does.
include(CheckCSourceCompiles)
function(is_defined variable macro)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  get_directory_property(options COMPILE_OPTIONS)
  list(FILTER options INCLUDE REGEX "^-m(32|64)$")
  set(CMAKE_REQUIRED_FLAGS "-w ${options}")
  check_c_source_compiles("#ifndef ${macro}\n#error\n#endif\nint is_defined;" ${variable})
endfunction()
is_defined(RESTRIDE_FOR_X86_64 __x86_64__)
is_defined(RESTRIDE_FOR_X86_32 __i386__)
is_defined(RESTRIDE_FOR_ARM_32 __arm__)

# Warnings are for those who work on restride, and a parent's -Werror must not stop its build.
set(strict_warnings)
if(NOT is_top_level AND NOT RESTRIDE_WERROR)
  add_compile_options(-w)
elseif(NOT MSVC)
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wvla)
  set(strict_warnings -Wconversion -Wstrict-prototypes -Wmissing-prototypes)
  if(CMAKE_SIZEOF_VOID_P EQUAL 4) # no layout spans more than PTRDIFF_MAX bytes, so its counts fit
    list(APPEND strict_warnings $<IF:$<C_COMPILER_ID:GNU>,-Wno-conversion,-Wno-shorten-64-to-32>)
  endif()
endif()
if(RESTRIDE_WERROR)
  add_compile_options($<IF:$<BOOL:${MSVC}>,/WX,-Werror>)
endif()

if(CMAKE_C_COMPILER_ID STREQUAL "MSVC")
  add_compile_options(/utf-8 /experimental:c11atomics)
elseif(MINGW AND CMAKE_C_COMPILER_ID STREQUAL "GNU" AND RESTRIDE_FOR_X86_64)
  # There gcc aligns the stack to only 16 bytes, but spills longer vectors as if they were aligned.
  add_compile_options(-Wa,-muse-unaligned-vector-move)
endif()
if(MINGW) # so that none of its own DLLs has to go with ours
  add_link_options(-static-libgcc)
endif()
if(RESTRIDE_FUZZ)
  add_compile_options("-fsanitize-coverage=inline-8bit-counters,pc-table")
endif()

# The flags from here on are given to each file, by give_file_flags. They then come last on the
# command line, where they overrule any others.

# Each step rounds once, in its own type, and keeps NaNs and the signs of zeros.
set(file_flags)
gnu_flags(file_flags -fno-fast-math -ffp-contract=off)
if(CMAKE_C_COMPILER_ID STREQUAL "MSVC")
  list(APPEND file_flags /fp:precise /GL- /Gy /Gw)
elseif(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  list(APPEND file_flags -fno-single-precision-constant)
endif()
if(RESTRIDE_FOR_X86_64 OR RESTRIDE_FOR_X86_32)
  gnu_flags(file_flags -msse2 -mfpmath=sse)
endif()

# Optimised across files, arithmetic could move past the calls that set the floating-point mode,
# and merged frames could outgrow the stack that restride.h promises. WebAssembly has no modes.
if(NOT EMSCRIPTEN)
  gnu_flags(file_flags -fno-lto -ffunction-sections -fdata-sections)
endif()

# A parent gets no assertions, and optimised code unless it asks for Debug. Even then, it gets
# optimised kernels: it is not those that it debugs.
if(RESTRIDE_COMPACT)
  gnu_flags(file_flags $<IF:$<C_COMPILER_ID:GNU>,-Os,-Oz>)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF") # a tenth of the size, and no exception passes through
    list(APPEND file_flags -fno-asynchronous-unwind-tables -fno-unwind-tables)
  endif()
elseif(NOT is_top_level)
  gnu_flags(file_flags $<$<NOT:$<OR:$<CONFIG:Debug>,$<CONFIG:MinSizeRel>>>:-O2>)
endif()
if(NOT is_top_level)
  list(APPEND file_flags -DNDEBUG)
endif()

function(give_file_flags)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS "${file_flags}")
endfunction()
