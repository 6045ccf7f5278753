# Builds the examples against an installed Sextant: cmake -S examples -B /tmp/examples
cmake_minimum_required(VERSION 3.22)
project(sextant_examples LANGUAGES C)

find_package(Sextant 0.1 REQUIRED)

add_executable(slowest slowest.c)
target_link_libraries(slowest PRIVATE Sextant::sextant)

add_executable(running running.c)
target_link_libraries(running PRIVATE Sextant::static)
