# How every C file is compiled: language, optimisation, warnings, sanitizers.

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_C_COMPILER_LAUNCHER)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
endif()

# The baseline instruction set will do: AVX2, BMI2 and link-time optimisation gain under 3 %, and the C library
# picks vector instructions for memchr at run time.

set(SEXTANT_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
option(SEXTANT_COVERAGE "Count the lines that run, for gcov" OFF)
if(SEXTANT_COVERAGE)
  add_compile_options(-O1 --coverage)
  add_link_options(--coverage)
elseif(SEXTANT_SANITIZE)
  # Assertions stay on, and the first report ends the program.
  add_compile_options(-O1 -g -fno-omit-frame-pointer -fsanitize=${SEXTANT_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${SEXTANT_SANITIZE})
elseif(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Kind of build" FORCE)
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef
                    -Wformat=2 -Wno-format-nonliteral)

# Every compiler release brings new warnings, and they must not stop a user's build. So by default
# they are errors only with the toolchain that the code is known to be clean under.
cmake_host_system_information(RESULT distribution QUERY DISTRIB_ID)
set(known_toolchain OFF)
if("${distribution} ${CMAKE_SYSTEM_PROCESSOR} ${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}"
   MATCHES "^debian x86_64 GNU 12\\.")
  set(known_toolchain ON)
endif()
option(SEXTANT_WERROR "Treat warnings as errors" ${known_toolchain})
if(SEXTANT_WERROR)
  add_compile_options(-Werror)
endif()
