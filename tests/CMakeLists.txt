# C tests reach inside the library. The Python tests under cli/ and diff/ run the command.
add_library(pfw_checks STATIC unit/checks.c unit/codec_checks.c unit/layout_checks.c)
target_include_directories(pfw_checks PUBLIC ${PROJECT_SOURCE_DIR}/src unit)
target_link_libraries(pfw_checks PUBLIC pfw_static)

if(PFW_TESTS)
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
  foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE pfw_checks PkgConfig::CMOCKA)
    target_compile_definitions(${name} PRIVATE
                               DEFAULT_CORPUS="${PROJECT_SOURCE_DIR}/../shared/corpus")
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
  add_test(NAME exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/unit/exports.sh $<TARGET_FILE:pfw>
           ${PROJECT_SOURCE_DIR}/include/pfw)
endif()

# It replaces the allocator, as a sanitizer does too.
if(PFW_TESTS AND NOT PFW_SANITIZE)
  add_library(pfw_faults MODULE faults/inject.c)
  target_link_libraries(pfw_faults PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  # With RocksDB in a library of its own, so that its allocations can be told from ours.
  add_executable(pfw_shared_rocksdb ${PROJECT_SOURCE_DIR}/cli/main.c)
  target_link_libraries(pfw_shared_rocksdb PRIVATE pfw_commands)
endif()

# Without libFuzzer, each target is a test that replays its seeds.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source ${fuzzers})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE pfw_checks)
  if(PFW_FUZZ)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    string(REPLACE fuzz_ fuzz/seeds/ folder ${name})
    file(GLOB seeds CONFIGURE_DEPENDS ${folder}/*)
    target_sources(${name} PRIVATE fuzz/replay.c)
    add_test(NAME ${name} COMMAND ${name} ${seeds})
  endif()
endforeach()

get_property(all_tests DIRECTORY PROPERTY TESTS)
if(all_tests)
  set_tests_properties(${all_tests} PROPERTIES ENVIRONMENT PFW_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endif()
