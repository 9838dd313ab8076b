# The extension module pfwkit._native. It uses only the public API of the library.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys.abiflags)"
  OUTPUT_VARIABLE abi_flags)
if(abi_flags MATCHES t)
  message(FATAL_ERROR "pfwkit does not support free-threaded Python, such as ${Python_EXECUTABLE}: "
    "its extension uses the stable ABI and relies on the GIL. Use a regular CPython 3.11 or later.")
endif()

file(GLOB PFW_NATIVE_SOURCES CONFIGURE_DEPENDS native/*.c)
add_library(pfw_native MODULE ${PFW_NATIVE_SOURCES})
target_compile_definitions(pfw_native PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_link_libraries(pfw_native PRIVATE pfw_static Python::Module)
# Keeps this copy of the library apart from any other in the process.
target_link_options(pfw_native PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(pfw_native PROPERTIES
  STATIC_ROCKSDB ${PFW_MANYLINUX}
  OUTPUT_NAME _native
  PREFIX ""
  SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/pfwkit)

install(TARGETS pfw_native DESTINATION pfwkit COMPONENT python EXCLUDE_FROM_ALL)
if(PFW_BUNDLED_LICENSES) # see scripts/wheel.sh
  install(DIRECTORY ${PFW_BUNDLED_LICENSES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses
    COMPONENT python EXCLUDE_FROM_ALL)
endif()
