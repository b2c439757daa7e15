// Only the kernel knows what a sandbox may do, so these try it.
#pragma once

#include <string>

namespace cordon {

// Whether the file could be replaced, or made if it is missing. It is left as it was. While someone listens,
// this is when the question comes.
bool may_write(const std::string& file);

// A sandbox can make a `.git` only in a folder of its own. So an empty one is made anew, where that is
// allowed.
void make_own_if_empty(const std::string& folder);

}  // namespace cordon
