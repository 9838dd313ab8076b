# Loading the shared RocksDB takes most of a small query's time. This defines rocksdb_archive, and
# sets ROCKSDB_ARCHIVE_LINKS if a program can use that instead.
include(CheckCSourceCompiles)

add_library(rocksdb_archive INTERFACE IMPORTED)
cmake_path(GET ROCKSDB_LIBRARY PARENT_PATH rocksdb_directory)
set(archive ${rocksdb_directory}/librocksdb.a)

# conda-forge's RocksDB needs a newer libstdc++ than old systems have, so a wheel holds both.
if(PFW_MANYLINUX)
  target_link_libraries(rocksdb_archive INTERFACE ${archive} ${rocksdb_directory}/libsnappy.so
    ${DEPS_LINK_LIBRARIES} :libstdc++.a m dl Threads::Threads)
  set(ROCKSDB_ARCHIVE_LINKS TRUE)
  return()
endif()
if(NOT PFW_STATIC_ROCKSDB OR SKBUILD OR NOT EXISTS ${archive})
  unset(ROCKSDB_ARCHIVE_LINKS CACHE)
  return()
endif()

# The archive does not say what it needs. This is Debian's list; another build fails the check.
set(CMAKE_REQUIRED_LIBRARIES ${archive} snappy bz2 ${DEPS_LINK_LIBRARIES} stdc++ m Threads::Threads)
set(CMAKE_REQUIRED_INCLUDES ${ROCKSDB_INCLUDE_DIR})
check_c_source_compiles("#include <rocksdb/c.h>
  int main(void) { return !rocksdb_open(rocksdb_options_create(), \"\", 0); }"
  ROCKSDB_ARCHIVE_LINKS)
target_link_libraries(rocksdb_archive INTERFACE ${CMAKE_REQUIRED_LIBRARIES})
unset(CMAKE_REQUIRED_LIBRARIES)
unset(CMAKE_REQUIRED_INCLUDES)
