cmake_minimum_required(VERSION 3.22)
project(ask LANGUAGES C)

find_package(cordon 0.1 REQUIRED)
add_executable(ask ask.c)
target_link_libraries(ask PRIVATE cordon::cordon)
