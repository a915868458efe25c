# Makes the build usable where it lies, and adds the target check-baton.

# In mlir-opt, the plugin starts the Python of the environment that holds it. So the build has an
# environment of its own, in which no other copy of Baton is found.
set(ENVIRONMENT "${PROJECT_BINARY_DIR}/env")
add_custom_target(baton-env ALL
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/make_environment.py" "${ENVIRONMENT}"
          "$<TARGET_FILE:_native>" "$<TARGET_FILE:plugin>" ${DATA_FILES}
  COMMENT "Putting Baton into ${ENVIRONMENT}"
  VERBATIM)
add_dependencies(baton-env _native plugin schema emulator ${RUNTIME_TARGETS})

add_custom_target(check-baton
  COMMAND "${CMAKE_COMMAND}" -E env
          --modify "PATH=path_list_prepend:${BATON_TOOLCHAIN}/libexec/llvm"
          --modify "PATH=path_list_prepend:${BATON_TOOLCHAIN}/bin"
          --modify "PATH=path_list_prepend:${ENVIRONMENT}/bin"
          "${ENVIRONMENT}/bin/python" -c "from lit.main import main; main()"
          -sv "${PROJECT_SOURCE_DIR}/test"
  COMMENT "Running Baton's lit tests"
  USES_TERMINAL
  VERBATIM)
add_dependencies(check-baton baton-env)
