#pragma once

#include <linux/filter.h>

#include <span>

namespace cordon {

// The seccomp program for a confined command. It is made at build time, by command_filter/main.cpp.
std::span<const sock_filter> command_filter();

}  // namespace cordon
