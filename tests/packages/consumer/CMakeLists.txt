cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES CXX)

find_package(fabricast 0.1 REQUIRED)
find_package(nlohmann_json REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE fabricast::fabricast nlohmann_json::nlohmann_json)
