# The extension module pfwkit._native. It uses only the public API of the library.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB PFW_NATIVE_SOURCES CONFIGURE_DEPENDS native/*.c)
add_library(pfw_native MODULE ${PFW_NATIVE_SOURCES})
target_compile_definitions(pfw_native PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_link_libraries(pfw_native PRIVATE pfw_static Python::Module)
# Keeps this copy of the library apart from any other in the process.
target_link_options(pfw_native PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(pfw_native PROPERTIES
  OUTPUT_NAME _native
  PREFIX ""
  SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/pfwkit)

install(TARGETS pfw_native DESTINATION pfwkit COMPONENT python EXCLUDE_FROM_ALL)
