# restride.wasm: the core as a module that needs none of Emscripten's JavaScript. scripts/build
# runs this.
cmake_minimum_required(VERSION 3.18)
project(restride_wasm LANGUAGES C)

# The module is downloaded, so all but the kernels is compiled for size.
set(CMAKE_BUILD_TYPE Release)
set(CMAKE_C_FLAGS_RELEASE "-Oz -flto -DNDEBUG -mnontrapping-fptoint")

set(RESTRIDE_THREADS OFF)
set(RESTRIDE_COMPACT ON)
set_property(GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS ON) # declared below, but never built
add_subdirectory(.. core EXCLUDE_FROM_ALL)
set_target_properties(restride_objects PROPERTIES POSITION_INDEPENDENT_CODE OFF)

set(exports aligned_alloc free rst_dtype_from_name rst_gles_close rst_gles_get rst_gles_open
    rst_graph_free rst_graph_new rst_input rst_parse rst_plan_explain rst_plan_free rst_plan_new
    rst_plan_output rst_plan_run rst_registry_new rst_version)
list(TRANSFORM exports PREPEND _)
list(JOIN exports , exports)

add_executable(restride core/exports.c core/libc.c)
set_source_files_properties(core/libc.c PROPERTIES
                            COMPILE_OPTIONS "-O2;-fno-lto;-fno-builtin;-msimd128;-mbulk-memory")
set_target_properties(restride PROPERTIES SUFFIX .wasm)
target_include_directories(restride PRIVATE ../include)
target_link_libraries(restride PRIVATE restride_objects)
target_link_options(restride PRIVATE
  --no-entry -sSTANDALONE_WASM -sFILESYSTEM=0 -sEXPORTED_FUNCTIONS=${exports}
  -sERROR_ON_UNDEFINED_SYMBOLS=0 # those are the imports
  -fno-lto # for the C library, which need not be built again
  # The deepest expression takes half of this stack. The allocator stays dlmalloc: the smaller
  # emmalloc hands out blocks that wrap past 4 GiB.
  -sSTACK_SIZE=960KB -sINITIAL_MEMORY=2MB -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB
  # Merging kernels would turn their constant masks into arguments, and cost a third of their speed.
  -sBINARYEN_EXTRA_PASSES=--skip-pass=merge-similar-functions,--flatten,--rereloop,-Oz,-Oz)
