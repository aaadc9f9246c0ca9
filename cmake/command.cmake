# The library for files, and the command on top of it. Neither is for other programs to link.

file(GLOB files_sources CONFIGURE_DEPENDS src/files/*.c src/files/io/*.c src/files/io/${os_family}/*.c
     src/files/map/*.c src/files/formats/*.c src/files/formats/numpy/npy_*.c
     src/files/formats/images/tags.c)
give_file_flags(${files_sources})
add_library(restride_files STATIC ${files_sources})
target_compile_options(restride_files PRIVATE ${strict_warnings})
target_link_libraries(restride_files PUBLIC restride::static restride_private)
if(RESTRIDE_FUZZ)
  target_compile_options(restride_files PRIVATE -fsanitize-coverage=trace-cmp)
endif()

# add_format(NAME LIBRARY... SOURCES SOURCE...), with each library as NAME:HEADER. Without one of
# them, the format is refused by name.
function(add_format name)
  if(NOT RESTRIDE_FORMATS)
    return()
  endif()
  cmake_parse_arguments(format "" "" SOURCES ${ARGN})
  set(libraries "")
  set(folders "")
  foreach(pair ${format_UNPARSED_ARGUMENTS})
    string(REGEX MATCH "(.*):(.*)" pair ${pair})
    set(library ${CMAKE_MATCH_1})
    string(TOUPPER ${library} key)
    find_library(${key}_LIBRARY ${library})
    find_path(${key}_INCLUDE_DIR ${CMAKE_MATCH_2})
    if(NOT ${key}_LIBRARY OR NOT ${key}_INCLUDE_DIR)
      message(WARNING "The command is built without lib${library}, so it cannot read ${name}")
      return()
    endif()
    list(APPEND libraries ${${key}_LIBRARY})
    list(APPEND folders ${${key}_INCLUDE_DIR})
  endforeach()
  list(TRANSFORM format_SOURCES PREPEND src/files/formats/)
  give_file_flags(${format_SOURCES})
  target_sources(restride_files PRIVATE ${format_SOURCES})
  target_compile_definitions(restride_files PUBLIC WITH_${name})
  target_include_directories(restride_files SYSTEM PUBLIC ${folders})
  target_link_libraries(restride_files PRIVATE ${libraries})
endfunction()

add_format(ZIP zip:zip.h
  SOURCES zip/members.c numpy/npz_read.c numpy/npz_write.c checkpoints/pickle.c
          checkpoints/torch_list.c checkpoints/torch_tensor.c checkpoints/torch_view.c)
add_format(JSON jansson:jansson.h
  SOURCES checkpoints/json.c checkpoints/metadata.c checkpoints/safetensors.c checkpoints/shards.c)
add_format(TIFF tiff:tiffio.h z:zlib.h
  SOURCES tiff/tiff.c tiff/decode.c tiff/deflate.c tiff/description.c tiff/list.c tiff/ome.c
          tiff/ome_write.c tiff/page.c tiff/sparse.c tiff/write.c)
add_format(XML expat:expat.h SOURCES tiff/ome_xml.c)
add_format(PNG png:png.h SOURCES images/png.c)
add_format(JPEG jpeg:jpeglib.h SOURCES images/jpeg.c)

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c cli/commands/*.c cli/timing/*.c
     cli/${os_family}/*.c)
give_file_flags(${command_sources})
add_executable(restride_command ${command_sources})
set_target_properties(restride_command PROPERTIES OUTPUT_NAME restride)
target_include_directories(restride_command PRIVATE cli)
target_compile_options(restride_command PRIVATE ${strict_warnings})
target_link_libraries(restride_command PRIVATE restride_files)
if(WIN32)
  target_link_libraries(restride_files PRIVATE advapi32 shlwapi)
  target_link_options(restride_command PRIVATE # the stack that other systems give
                      $<IF:$<BOOL:${MINGW}>,-Wl$<COMMA>--stack$<COMMA>,/STACK:>8388608)
  if(MINGW)
    enable_language(RC)
    target_sources(restride_command PRIVATE cli/windows/restride.rc)
  else()
    target_sources(restride_command PRIVATE cli/windows/restride.manifest)
  endif()
endif()

function(install_manual share)
  install(FILES cli/share/restride.1 DESTINATION ${share}/man/man1)
  install(FILES cli/share/restride.bash RENAME restride DESTINATION ${share}/bash-completion/completions)
endfunction()
if(SKBUILD)
  install_manual(${SKBUILD_DATA_DIR}/share)
endif()
