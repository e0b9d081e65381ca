# Install rules, the CMake and pkg-config packages, and the .deb. The installed tree can be moved.
include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/weightmap")
install(TARGETS weightmap_runtime EXPORT weightmap-runtime-targets)
install(EXPORT weightmap-runtime-targets NAMESPACE weightmap:: DESTINATION "${package_folder}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/runtime/include/" TYPE INCLUDE)
if(WEIGHTMAP_BUILD_CONVERTER)
  install(TARGETS weightmap_cli weightmap-convert)
  if(WEIGHTMAP_BUILD_SERVER)
    install(TARGETS weightmap-serve)
  endif()
  install(TARGETS weightmap_converter weightmap_exchange EXPORT weightmap-converter-targets)
  install(EXPORT weightmap-converter-targets NAMESPACE weightmap:: DESTINATION "${package_folder}")
  install(FILES "${CMAKE_CURRENT_LIST_DIR}/weightmap-libraries.cmake" DESTINATION "${package_folder}")
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/converter/include/" TYPE INCLUDE)
endif()
install(FILES "${PROJECT_SOURCE_DIR}/README.md" TYPE DOC)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" TYPE DOC)

configure_package_config_file("${CMAKE_CURRENT_LIST_DIR}/weightmap-config.cmake.in" weightmap-config.cmake
                              INSTALL_DESTINATION "${package_folder}")
write_basic_package_version_file(weightmap-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/weightmap-config.cmake"
              "${CMAKE_CURRENT_BINARY_DIR}/weightmap-config-version.cmake" DESTINATION "${package_folder}")

file(RELATIVE_PATH pkgconfig_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/weightmap.pc.in" weightmap.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/weightmap.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  if(NOT CPACK_PACKAGE_CONTACT)
    set(CPACK_PACKAGE_CONTACT "weightmap")  # dpkg insists on a maintainer.
  endif()
  set(CPACK_PACKAGE_DESCRIPTION "The weightmap command, and the C++ libraries with their headers.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  include(CPack)
endif()
