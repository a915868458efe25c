# What pip's build chooses before Toolchain.cmake does.

# The environment of pip's Python, or else a toolchain that is fetched into the build folder.
if(NOT BATON_TOOLCHAIN AND NOT MLIR_DIR)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -B -m build_support.fetch "${CMAKE_BINARY_DIR}/toolchain"
    WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
    OUTPUT_VARIABLE BATON_TOOLCHAIN COMMAND_ERROR_IS_FATAL ANY)
endif()

# A distribution's Python may come without headers, and the toolchain's have the same ABI.
if(EXISTS "${BATON_TOOLCHAIN}/include/python3.12/Python.h")
  set(Python_INCLUDE_DIR "${BATON_TOOLCHAIN}/include/python3.12")
endif()
