# The names in dftracer-utils, each a link to pfw. They match upstream/aliases.c.
set(upstream_names dftracer_view dftracer_event_count dftracer_index dftracer_info
  dftracer_stats dftracer_aggregator dftracer_comparator dftracer_split dftracer_merge
  dftracer_pgzip dftracer_reader dftracer_organize dftracer_reconstruct dftracer_call_tree)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(pfw_commands STATIC ${sources}) # which pfw-mpi runs too
target_include_directories(pfw_commands PUBLIC .)
target_link_libraries(pfw_commands PUBLIC pfw_static)

# pfw record carries a Python file, as an array of bytes.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS record/sitecustomize.py)
file(READ record/sitecustomize.py bytes HEX)
string(REGEX REPLACE ".." "0x\\0," bytes ${bytes})
file(CONFIGURE OUTPUT embedded/sitecustomize.inc CONTENT "${bytes}\n")
target_include_directories(pfw_commands PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)

add_executable(pfw_cli main.c)
target_link_libraries(pfw_cli PRIVATE pfw_commands)
set_target_properties(pfw_cli PROPERTIES OUTPUT_NAME pfw STATIC_ROCKSDB "${ROCKSDB_ARCHIVE_LINKS}")
install(TARGETS pfw_cli)

if(PFW_PYTHON)
  add_executable(pfw_launcher ${PROJECT_SOURCE_DIR}/python/launcher/launcher.c)
endif()
# In a wheel the program lives in the package, and each name is a copy of that launcher.
if(SKBUILD)
  target_link_options(pfw_launcher PRIVATE -s)
  # conda's compiler names its own folder, which anyone might make on another machine.
  if(PFW_MANYLINUX)
    add_custom_command(TARGET pfw_launcher POST_BUILD
      COMMAND patchelf --remove-rpath $<TARGET_FILE:pfw_launcher>)
  endif()
  install(TARGETS pfw_cli DESTINATION pfwkit/libexec COMPONENT python)
  install(FILES ${PROJECT_SOURCE_DIR}/python/pfwkit.pth DESTINATION . COMPONENT python)
  foreach(name IN ITEMS pfw ${upstream_names})
    install(PROGRAMS $<TARGET_FILE:pfw_launcher>
      DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${name} COMPONENT python)
  endforeach()
  return()
endif()

# Gives a file upstream's names too, as links beside it, and installs those in destination.
function(pfw_link_names file suffix destination)
  cmake_path(GET file PARENT_PATH directory)
  cmake_path(GET file FILENAME target)
  file(MAKE_DIRECTORY ${directory})
  foreach(name IN LISTS upstream_names)
    file(CREATE_LINK ${target} ${directory}/${name}${suffix} SYMBOLIC)
    install(FILES ${directory}/${name}${suffix} DESTINATION ${destination})
  endforeach()
endfunction()

pfw_link_names(${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/pfw "" ${CMAKE_INSTALL_BINDIR})

# The rest is written by pfw itself, which a cross build cannot run.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  return()
endif()

set(share ${PROJECT_BINARY_DIR}/share)
add_custom_target(pfw_documents ALL)

# Saves the output of `pfw ARGN` as share/directory/name, and installs it in destination.
function(pfw_document directory name destination)
  set(file ${share}/${directory}/${name})
  file(MAKE_DIRECTORY ${share}/${directory})
  add_custom_command(
    OUTPUT ${file}
    COMMAND pfw_cli ${ARGN} > ${file}
    DEPENDS pfw_cli
    VERBATIM)
  target_sources(pfw_documents PRIVATE ${file})
  install(FILES ${file} DESTINATION ${destination})
endfunction()

set(bash bash-completion/completions)
set(zsh zsh/site-functions)
set(fish fish/vendor_completions.d)
pfw_document(man/man1 pfw.1 ${CMAKE_INSTALL_MANDIR}/man1 man)
pfw_document(${bash} pfw ${CMAKE_INSTALL_DATADIR}/${bash} completion bash)
pfw_document(${zsh} _pfw ${CMAKE_INSTALL_DATADIR}/${zsh} completion zsh)
pfw_document(${fish} pfw.fish ${CMAKE_INSTALL_DATADIR}/${fish} completion fish)

# man, bash and fish look for a file named after the command.
pfw_link_names(${share}/man/man1/pfw.1 .1 ${CMAKE_INSTALL_MANDIR}/man1)
pfw_link_names(${share}/${bash}/pfw "" ${CMAKE_INSTALL_DATADIR}/${bash})
pfw_link_names(${share}/${fish}/pfw.fish .fish ${CMAKE_INSTALL_DATADIR}/${fish})
